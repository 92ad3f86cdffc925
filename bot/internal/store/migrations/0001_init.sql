-- +goose Up
CREATE TABLE chat_events (
    id      TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL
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
