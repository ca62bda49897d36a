-- The store: store.db in the data directory, or a PostgreSQL database that a fleet shares. The words in braces become
-- each engine's types. Later versions may only add, so that a fleet can upgrade one gateway at a time.

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    tenant_id TEXT,
    created_at {time} NOT NULL
);

CREATE TABLE schemas (
    version TEXT PRIMARY KEY,
    body {bytes} NOT NULL
);

CREATE TABLE audit (
    id {serial},
    created_at {time} NOT NULL,
    tenant_id TEXT,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    detail_json TEXT NOT NULL
);

-- One row. Each change to dead letters starts by raising its revision, which makes such changes take turns.
CREATE TABLE dead_letter_clock (
    revision BIGINT NOT NULL,
    last_seq BIGINT NOT NULL
);
INSERT INTO dead_letter_clock VALUES (0, 0);

-- Kept with each change, because counting a million rows takes longer than a page may.
CREATE TABLE dead_letter_totals (
    tenant_id TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    letters BIGINT NOT NULL,
    stored_bytes BIGINT NOT NULL,
    PRIMARY KEY (tenant_id, state, reason)
);

CREATE TABLE dead_letters (
    seq {key},
    id TEXT NOT NULL UNIQUE,
    revision BIGINT NOT NULL,         -- of its last change of state
    cause_revision BIGINT,            -- of its last change of reason or detail
    state TEXT NOT NULL,
    tenant_id TEXT NOT NULL,
    reason TEXT NOT NULL,
    detail TEXT NOT NULL,
    position BIGINT NOT NULL,
    query_hash TEXT,
    plan_version TEXT,
    source TEXT NOT NULL,
    peer_address TEXT,
    job_id TEXT,
    file_id TEXT,
    size BIGINT NOT NULL,
    stored_bytes BIGINT NOT NULL,
    received_at {time} NOT NULL,
    reopened_at {time},
    replay_attempts INTEGER NOT NULL DEFAULT 0,
    claim TEXT                        -- set while a gateway copies it to its spool
);
CREATE INDEX dead_letters_by_state ON dead_letters (state, seq);
CREATE INDEX dead_letters_by_reason ON dead_letters (state, reason, seq);
CREATE INDEX dead_letters_by_query_hash ON dead_letters (query_hash, state, seq);
CREATE INDEX dead_letters_claimed ON dead_letters (claim) WHERE claim IS NOT NULL;

CREATE TABLE dead_letter_payloads (
    id {key},                         -- seq * 128 + the number of this MiB of the payload
    sealed {bytes} NOT NULL
);

CREATE TABLE dead_letter_events (
    id {serial},
    seq BIGINT NOT NULL,
    created_at {time} NOT NULL,
    event TEXT NOT NULL,
    actor TEXT NOT NULL,
    job_id TEXT,
    reason TEXT,
    detail TEXT
);
CREATE INDEX dead_letter_events_by_letter ON dead_letter_events (seq);
CREATE INDEX dead_letter_events_by_job ON dead_letter_events (job_id) WHERE job_id IS NOT NULL;

CREATE TABLE files (
    seq {serial},
    id TEXT NOT NULL UNIQUE,
    tenant_id TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    dataset_id TEXT NOT NULL,
    name TEXT NOT NULL,
    size BIGINT NOT NULL,
    stored_bytes BIGINT NOT NULL,
    holder TEXT NOT NULL,             -- the id of the data directory that has it
    gateway_id TEXT NOT NULL,
    created_at {time} NOT NULL,
    ingested_at {time}
);
CREATE INDEX files_by_dataset ON files (dataset_id, seq);
CREATE INDEX files_by_holder ON files (holder, seq);

CREATE TABLE jobs (
    seq {serial},
    id TEXT NOT NULL UNIQUE,
    tenant_id TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    dataset_id TEXT,
    table_id TEXT,
    file_id TEXT,
    job_kind TEXT NOT NULL,
    status TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    request_json TEXT NOT NULL,
    request_sealed {bytes},           -- what viewers may not read, such as a search in payloads
    result_json TEXT NOT NULL DEFAULT '{}',
    progress_json TEXT NOT NULL DEFAULT '{}',
    created_at {time} NOT NULL,
    started_at {time},
    finished_at {time},
    holder TEXT NOT NULL,             -- the id of the data directory whose gateway runs it
    gateway_id TEXT NOT NULL,
    actor TEXT NOT NULL,
    peer_address TEXT,
    traceparent TEXT,
    callback_url TEXT,
    callback_reach INTEGER,
    callback_sealed {bytes},          -- its secret and headers
    idempotency_key TEXT UNIQUE,      -- a hash of the token and the key
    body_checksum TEXT,
    first_reply_json TEXT
);
CREATE INDEX jobs_by_status ON jobs (status, holder, seq);
CREATE INDEX jobs_by_file ON jobs (file_id);

CREATE TABLE job_events (
    id {serial},
    job_id TEXT NOT NULL,
    created_at {time} NOT NULL,
    event TEXT NOT NULL,
    message TEXT NOT NULL
);
CREATE INDEX job_events_by_job ON job_events (job_id, id);

CREATE TABLE flyquery_callback_outbox (
    seq {serial},
    id TEXT NOT NULL UNIQUE,
    ingest_job_id TEXT NOT NULL,
    tenant_id TEXT NOT NULL,
    callback_url TEXT NOT NULL,
    event_type TEXT NOT NULL,
    status TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    last_attempt_at {time},
    last_status_code INTEGER,
    last_error TEXT,
    next_attempt_at {time},
    created_at {time} NOT NULL,
    finished_at {time},
    receiver TEXT NOT NULL,           -- the URL without its query
    host TEXT NOT NULL,               -- with its port
    reach INTEGER NOT NULL,           -- 0 public, 1 loopback too, 2 anywhere
    sealed {bytes} NOT NULL,
    body {bytes} NOT NULL,
    traceparent TEXT,
    lease TEXT,
    leased_until {time}
);
CREATE INDEX outbox_due ON flyquery_callback_outbox (status, next_attempt_at);
CREATE INDEX outbox_by_job ON flyquery_callback_outbox (ingest_job_id);

CREATE TABLE callback_attempts (
    id {serial},
    callback_id TEXT NOT NULL,
    attempted_at {time} NOT NULL,
    duration_ms BIGINT NOT NULL,
    status_code INTEGER,
    error TEXT,
    reply {bytes} NOT NULL
);
CREATE INDEX callback_attempts_by_callback ON callback_attempts (callback_id, id);
