-- +goose Up
-- Times are Unix milliseconds. A due_at of 0 means that nothing is to be done.
-- A body is JSON, owned by the package that wrote it; the other columns find it.

-- Chat events and reports that have been dealt with.
CREATE TABLE claims (
    id       TEXT PRIMARY KEY,
    saved_at BIGINT NOT NULL
);

CREATE TABLE threads (
    platform TEXT NOT NULL,
    channel  TEXT NOT NULL,
    thread   TEXT NOT NULL,
    state    BYTEA,
    version  BIGINT NOT NULL,
    saved_at BIGINT NOT NULL,
    PRIMARY KEY (platform, channel, thread)
);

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
CREATE INDEX runs_by_app ON runs (app_id);
CREATE INDEX runs_by_job ON runs (job, succeeded_at);
CREATE INDEX runs_due ON runs (server, due_at) WHERE due_at > 0;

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
CREATE INDEX notices_by_channel ON notices (platform, channel, active_at);
CREATE INDEX notices_by_storm ON notices (storm);
CREATE INDEX notices_due ON notices (platform, channel, due_at) WHERE due_at > 0;

CREATE TABLE notice_tags (
    tag    TEXT NOT NULL,
    notice TEXT NOT NULL REFERENCES notices ON DELETE CASCADE,
    PRIMARY KEY (tag, notice)
);
CREATE INDEX notice_tags_by_notice ON notice_tags (notice);

-- Messages that wait to go into a notice's thread.
CREATE TABLE replies (
    notice TEXT NOT NULL REFERENCES notices ON DELETE CASCADE,
    number BIGINT NOT NULL,
    body   BYTEA NOT NULL,
    PRIMARY KEY (notice, number)
);

-- Watches, mutes, watermarks and delivery problems.
CREATE TABLE entries (
    kind       TEXT NOT NULL,
    id         TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    body       BYTEA NOT NULL,
    PRIMARY KEY (kind, id)
);

-- Its one row names the replica that polls and delivers.
CREATE TABLE lease (
    holder     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
INSERT INTO lease VALUES ('', 0);
