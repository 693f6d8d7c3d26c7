CREATE TABLE IF NOT EXISTS baton_loops (
    id       text PRIMARY KEY,
    prefix   text NOT NULL,
    job      text NOT NULL,
    owner    text NOT NULL,
    version  bigint NOT NULL,
    state    blob,
    check_at bigint NOT NULL,
    gone     smallint NOT NULL
);
CREATE INDEX IF NOT EXISTS baton_loops_check_at ON baton_loops (prefix, check_at);
CREATE INDEX IF NOT EXISTS baton_loops_job ON baton_loops (job);

CREATE TABLE IF NOT EXISTS baton_row_errors (
    loop_id text NOT NULL,
    unit    bigint NOT NULL,
    errors  blob NOT NULL,
    PRIMARY KEY (loop_id, unit)
);

CREATE TABLE IF NOT EXISTS baton_outbox (
    id      text PRIMARY KEY,
    prefix  text NOT NULL,
    part    smallint NOT NULL,
    sent    smallint NOT NULL,
    meta    blob NOT NULL,
    payload blob NOT NULL
);
CREATE INDEX IF NOT EXISTS baton_outbox_order ON baton_outbox (prefix, part, id);

CREATE TABLE IF NOT EXISTS baton_seen (
    loop_id text NOT NULL,
    digest  bigint NOT NULL,
    place   bigint NOT NULL,
    data    blob NOT NULL,
    PRIMARY KEY (loop_id, digest, place)
) WITHOUT ROWID;
