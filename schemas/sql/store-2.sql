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
