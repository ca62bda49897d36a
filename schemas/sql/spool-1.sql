-- spool.db: records that are accepted and not yet passed on. pipeline/spool/spool_file.h has the invariants.

CREATE TABLE lanes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind INTEGER NOT NULL,            -- 0 main topic, 1 DLQ topic (it reads the chunks of 2), 2 dead-letter table
    partition_count INTEGER NOT NULL, -- when the lane was opened
    partition_index INTEGER NOT NULL,
    acknowledged INTEGER NOT NULL DEFAULT 0
);

-- In the order of writing, and found through an index. Kept in the order of lanes, each commit would split a page of each.
CREATE TABLE chunks (
    id INTEGER NOT NULL UNIQUE,       -- lane << 46 | sequence of its last record
    records INTEGER NOT NULL,
    bytes_before INTEGER NOT NULL,    -- a running sum, so that a lane's size is known from its two ends
    accepted_at INTEGER NOT NULL,
    job_ids TEXT NOT NULL,
    sealed BLOB NOT NULL
);

CREATE TABLE damaged_chunks (
    id INTEGER PRIMARY KEY,
    records INTEGER NOT NULL,
    accepted_at INTEGER NOT NULL,
    sealed BLOB NOT NULL
);

-- What must commit together with records: how far a job has read, which dead letters a replay has copied.
CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    value BLOB NOT NULL
) WITHOUT ROWID;

-- Appended to in order and indexed in memory: an index on disk would cost a page for each key.
CREATE TABLE idempotency_keys (
    id INTEGER PRIMARY KEY,
    tag INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    answer BLOB NOT NULL              -- key hash (32) | body checksum (16) | reply
);
