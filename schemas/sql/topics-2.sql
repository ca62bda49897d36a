-- One row, raised by each transaction. It tells whether the high-water mark describes this very state.
CREATE TABLE commits (
    total BIGINT NOT NULL
);
INSERT INTO commits VALUES (0);

-- In batches, an appended_at of 0 now marks one whose records are lost, and have been counted.
