BEGIN TRANSACTION;
CREATE TABLE claims (
    id       TEXT PRIMARY KEY,
    saved_at BIGINT NOT NULL
);
INSERT INTO "claims" VALUES('chat slack Ev1',1798340400000);
CREATE TABLE entries (
    kind       TEXT NOT NULL,
    id         TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    body       BYTEA NOT NULL,
    PRIMARY KEY (kind, id)
);
INSERT INTO "entries" VALUES('watch','95d948f3579e8f01badfda718f67f069',0,CAST('{"where":{"platform":"slack","place":{"channel":"C1"}},"subject":"etl_*","by":"Ann","since":"2026-12-27T03:00:00Z"}' AS BLOB));
INSERT INTO "entries" VALUES('mute','67c19885426b52d1ae4f6ea156ecf547',1798347600000,CAST('{"channel":{"platform":"slack","id":"C1"},"subject":"etl_noisy","by":"Ann","until":"2026-12-27T05:00:00Z"}' AS BLOB));
INSERT INTO "entries" VALUES('problem','slack C1',1798945218786,CAST('{"channel":{"platform":"slack","id":"C1"},"text":"503","at":"2026-12-27T03:00:18.786489832Z"}' AS BLOB));
CREATE TABLE lease (
    holder     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
INSERT INTO "lease" VALUES('',0);
CREATE TABLE notice_tags (
    tag    TEXT NOT NULL,
    notice TEXT NOT NULL REFERENCES notices ON DELETE CASCADE,
    PRIMARY KEY (tag, notice)
);
INSERT INTO "notice_tags" VALUES('run 6m3fwmb5j3qmi7','rnrl3dug4kdakk');
INSERT INTO "notice_tags" VALUES('job dc00281c2f55a82e96aab6f760b9a7cf','rnrl3dug4kdakk');
INSERT INTO "notice_tags" VALUES('run vmap5ws6wdqxn5','rnrl3dug4kdakk');
CREATE TABLE notices (
    id        TEXT PRIMARY KEY,
    platform  TEXT NOT NULL,
    channel   TEXT NOT NULL,
    storm     TEXT NOT NULL,
    active_at BIGINT NOT NULL,
    due_at    BIGINT NOT NULL,
    saved_at  BIGINT NOT NULL,
    body      BYTEA NOT NULL
);
INSERT INTO "notices" VALUES('rnrl3dug4kdakk','slack','C1','',1798340400000,1798340418786,1798340419000,CAST('{"id":"rnrl3dug4kdakk","kind":"failure","where":{"platform":"slack","place":{"channel":"C1"}},"runs":[{"id":"6m3fwmb5j3qmi7","server":"prod","app_id":"app-1","names":["etl_orders"],"at":"2026-12-27T03:00:00Z","reported":"failed","sources":["webhook"],"quote":"java.lang.OutOfMemoryError: Java heap space","cause":{"class":"executor-heap-oom","line":"java.lang.OutOfMemoryError: Java heap space","title":"An executor ran out of JVM heap while it ran a task.","next":"Look for a stage that reads too much, a skewed key or too few partitions. As a stopgap raise `spark.executor.memory` (`spark.driver.memory` in local mode); overhead will not help.","rerun":"A plain rerun will very likely fail: the same data meets the same limit."},"due":"2026-12-27T03:00:23.75Z","asked":"2026-12-27T03:00:00Z","revision":1},{"id":"vmap5ws6wdqxn5","server":"prod","app_id":"app-2","names":["etl_orders"],"at":"2026-12-27T03:00:00Z","reported":"failed","sources":["webhook"],"due":"2026-12-27T03:00:23.75Z","asked":"2026-12-27T03:00:00Z","revision":1}],"count":2,"opened":"2026-12-27T03:00:00Z","active":"2026-12-27T03:00:00Z","own":true,"due":"2026-12-27T03:00:18.786489832Z","replies":1}' AS BLOB));
CREATE TABLE replies (
    notice TEXT NOT NULL REFERENCES notices ON DELETE CASCADE,
    number BIGINT NOT NULL,
    body   BYTEA NOT NULL,
    PRIMARY KEY (notice, number)
);
INSERT INTO "replies" VALUES('rnrl3dug4kdakk',1,CAST('{"number":1,"message":{"blocks":[{"line":[{"text":"Failed again:","style":1},{"text":" app-2, at 27 Dec 03:00 UTC. That makes 2."}]}],"buttons":[{"label":"Diagnose","command":"diagnose app-2"}]}}' AS BLOB));
CREATE TABLE runs (
    id           TEXT PRIMARY KEY,
    server       TEXT NOT NULL,
    app_id       TEXT NOT NULL,
    job          TEXT NOT NULL,
    succeeded_at BIGINT NOT NULL,
    due_at       BIGINT NOT NULL,
    saved_at     BIGINT NOT NULL,
    body         BYTEA NOT NULL
);
INSERT INTO "runs" VALUES('6m3fwmb5j3qmi7','prod','app-1','',0,1798340423750,1798340419000,CAST('{"id":"6m3fwmb5j3qmi7","server":"prod","app_id":"app-1","names":["etl_orders"],"at":"2026-12-27T03:00:00Z","reported":"failed","sources":["webhook"],"quote":"java.lang.OutOfMemoryError: Java heap space","cause":{"class":"executor-heap-oom","line":"java.lang.OutOfMemoryError: Java heap space","title":"An executor ran out of JVM heap while it ran a task.","next":"Look for a stage that reads too much, a skewed key or too few partitions. As a stopgap raise `spark.executor.memory` (`spark.driver.memory` in local mode); overhead will not help.","rerun":"A plain rerun will very likely fail: the same data meets the same limit."},"due":"2026-12-27T03:00:23.75Z","asked":"2026-12-27T03:00:00Z","revision":1}' AS BLOB));
INSERT INTO "runs" VALUES('vmap5ws6wdqxn5','prod','app-2','',0,1798340423750,1798340419000,CAST('{"id":"vmap5ws6wdqxn5","server":"prod","app_id":"app-2","names":["etl_orders"],"at":"2026-12-27T03:00:00Z","reported":"failed","sources":["webhook"],"due":"2026-12-27T03:00:23.75Z","asked":"2026-12-27T03:00:00Z","revision":1}' AS BLOB));
CREATE TABLE sparkdiag_format (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO "sparkdiag_format" VALUES(1,0,1,'2026-12-25 22:02:35');
INSERT INTO "sparkdiag_format" VALUES(2,1,1,'2026-12-25 22:02:36');
CREATE TABLE threads (
    platform TEXT NOT NULL,
    channel  TEXT NOT NULL,
    thread   TEXT NOT NULL,
    state    BYTEA,
    version  BIGINT NOT NULL,
    saved_at BIGINT NOT NULL,
    PRIMARY KEY (platform, channel, thread)
);
INSERT INTO "threads" VALUES('slack','C1','T1',CAST('{"ref":"app-1"}' AS BLOB),1,1798340400000);
CREATE INDEX runs_by_app ON runs (app_id);
CREATE INDEX runs_by_job ON runs (job, succeeded_at);
CREATE INDEX runs_due ON runs (server, due_at) WHERE due_at > 0;
CREATE INDEX notices_by_channel ON notices (platform, channel, active_at);
CREATE INDEX notices_by_storm ON notices (storm);
CREATE INDEX notices_due ON notices (platform, channel, due_at) WHERE due_at > 0;
CREATE INDEX notice_tags_by_notice ON notice_tags (notice);
COMMIT;
