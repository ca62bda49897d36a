-- topics.db: the embedded broker.

CREATE TABLE partitions (
    topic TEXT NOT NULL,
    partition_index INTEGER NOT NULL,
    first_offset INTEGER NOT NULL,
    end_offset INTEGER NOT NULL,
    bytes_written INTEGER NOT NULL,   -- running sums of sealed bytes
    bytes_reclaimed INTEGER NOT NULL,
    PRIMARY KEY (topic, partition_index)
) WITHOUT ROWID;

CREATE TABLE batches (
    id INTEGER PRIMARY KEY,
    topic TEXT NOT NULL,
    partition_index INTEGER NOT NULL,
    first_offset INTEGER NOT NULL,
    end_offset INTEGER NOT NULL,
    bytes_before INTEGER NOT NULL,
    appended_at INTEGER NOT NULL,
    sealed BLOB NOT NULL              -- records as in a chunk of the spool
);
CREATE UNIQUE INDEX batches_by_offset ON batches (topic, partition_index, end_offset);

CREATE TABLE group_offsets (
    topic TEXT NOT NULL,
    group_name TEXT NOT NULL,
    partition_index INTEGER NOT NULL,
    next_offset INTEGER NOT NULL,
    PRIMARY KEY (topic, group_name, partition_index)
) WITHOUT ROWID;

-- The last record taken from each lane of the spool, so that a crash between the two files repeats nothing.
CREATE TABLE resume_points (
    lane INTEGER PRIMARY KEY,
    sequence INTEGER NOT NULL,
    record_id BLOB NOT NULL
);
