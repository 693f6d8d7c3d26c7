CREATE TABLE IF NOT EXISTS baton_loops (
    id       varbinary(32) PRIMARY KEY,
    prefix   varbinary(255) NOT NULL,
    job      varbinary(255) NOT NULL,
    owner    varbinary(32) NOT NULL,
    version  bigint NOT NULL,
    state    longblob,
    check_at bigint NOT NULL,
    gone     smallint NOT NULL,
    INDEX baton_loops_check_at (prefix, check_at),
    INDEX baton_loops_job (job)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS baton_row_errors (
    loop_id varbinary(32) NOT NULL,
    unit    bigint NOT NULL,
    errors  longblob NOT NULL,
    PRIMARY KEY (loop_id, unit)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS baton_outbox (
    id      varbinary(32) PRIMARY KEY,
    prefix  varbinary(255) NOT NULL,
    part    smallint NOT NULL,
    sent    smallint NOT NULL,
    meta    longblob NOT NULL,
    payload longblob NOT NULL,
    INDEX baton_outbox_order (prefix, part, id)
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS baton_seen (
    loop_id varbinary(32) NOT NULL,
    digest  bigint NOT NULL,
    place   bigint NOT NULL,
    data    longblob NOT NULL,
    PRIMARY KEY (loop_id, digest, place)
) ENGINE = InnoDB;
