-- One row, raised by each transaction on SQLite. It tells whether the file is behind its high-water mark.
CREATE TABLE commits (
    total BIGINT NOT NULL
);
INSERT INTO commits VALUES (0);

ALTER TABLE files ADD COLUMN source TEXT;        -- the name of the token that uploaded it
ALTER TABLE files ADD COLUMN unreadable_at {time};
UPDATE files SET source = (SELECT min(actor) FROM jobs WHERE file_id = files.id AND job_kind = 'PARSE_AND_INGEST');
CREATE INDEX files_not_ingested ON files (holder, seq) WHERE ingested_at IS NULL;
CREATE INDEX jobs_by_actor ON jobs (actor, seq);

-- The records of an upload that were discarded and then purged, so that a REPARSE still leaves them out.
CREATE TABLE purged_discards (
    file_id TEXT NOT NULL,
    record_id TEXT NOT NULL,
    PRIMARY KEY (file_id, record_id)
);

DELETE FROM dead_letter_totals WHERE letters = 0;

-- The bytes of each source's open dead letters, kept as dead_letter_totals is.
CREATE TABLE dead_letter_shares (
    stored_bytes BIGINT NOT NULL,     -- first, so that recovery can tell these rows from those of sqlite_sequence
    source TEXT PRIMARY KEY
);
INSERT INTO dead_letter_shares SELECT sum(stored_bytes), source FROM dead_letters WHERE state = 'open' GROUP BY source;

-- A source is a token's name. It has a row once it has been seen, or has a rule.
CREATE TABLE sources (
    rate_limit BIGINT,
    expect_every_s BIGINT,
    expected_since {time},
    last_seen_at {time},
    name TEXT PRIMARY KEY             -- last, so that recovery can tell these rows from those of sqlite_sequence
);

CREATE TABLE sampling (
    query_hash TEXT PRIMARY KEY,
    keep TEXT NOT NULL,               -- a number from 0 to 1
    expires_at {time} NOT NULL,
    created_by TEXT NOT NULL
);

CREATE TABLE incidents (
    id TEXT PRIMARY KEY,
    gateway_id TEXT NOT NULL,
    started_at {time} NOT NULL,
    ended_at {time},
    incident_json TEXT NOT NULL
);
CREATE INDEX incidents_by_start ON incidents (started_at);
