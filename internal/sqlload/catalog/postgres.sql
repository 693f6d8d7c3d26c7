-- table: whether COPY is refused, and whether bulk inserts or updates could differ from single ones.
WITH tree AS (SELECT $1::text::regclass::oid AS id UNION SELECT relid FROM pg_partition_tree($1::text::regclass)),
triggers AS (
    -- Bits of tgtype: 1 for each row, 2 before, 4 insert, 16 update. A volatile function sees its statement's earlier rows.
    SELECT tgtype, tgtype & 3 = 3 AND provolatile = 'v' AS interleaved
    FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
    WHERE tgrelid IN (SELECT id FROM tree) AND NOT tgisinternal AND tgenabled <> 'D'
),
reads_itself AS (
    SELECT FROM pg_constraint k
    JOIN pg_depend ON classid = 'pg_constraint'::regclass AND objid = k.oid AND refclassid = 'pg_proc'::regclass
    JOIN pg_proc ON pg_proc.oid = refobjid AND provolatile <> 'i'
    WHERE conrelid IN (SELECT id FROM tree)
    UNION ALL SELECT FROM pg_policy WHERE polrelid = $1::text::regclass AND row_security_active(polrelid)
        AND concat(polqual, polwithcheck) LIKE '%:relid ' || polrelid || ' %'
)
SELECT CASE WHEN relkind NOT IN ('r', 'p') THEN 'it is not a table' WHEN relhasrules THEN 'it has rules, which hide what became of a row' ELSE '' END,
    row_security_active(oid),
    EXISTS (SELECT FROM reads_itself) OR EXISTS (SELECT FROM triggers WHERE tgtype & 4 <> 0 AND NOT interleaved),
    EXISTS (SELECT FROM reads_itself) OR EXISTS (SELECT FROM triggers WHERE tgtype & 20 <> 0)
FROM pg_class WHERE oid = $1::text::regclass;

-- columns: a domain stands for its base type.
SELECT attname::text, CASE WHEN base.typtype = 'e' THEN 'enum' ELSE base.typname::text END, format_type(base.oid, -1),
    greatest(atttypmod, own.typtypmod)::int8, (attidentity <> '')::int::int8,
    atthasdef OR attidentity <> '' OR own.typdefault IS NOT NULL, attgenerated <> '' OR attidentity = 'a'
FROM pg_attribute JOIN pg_type own ON own.oid = atttypid
JOIN pg_type base ON base.oid = CASE WHEN own.typtype = 'd' THEN own.typbasetype ELSE own.oid END
WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum;

-- constraints: the sort and name of each, and a column of it. A foreign key to the table itself also has the column referred to.
SELECT * FROM (
    SELECT CASE WHEN indisunique AND indisvalid AND indexprs IS NULL AND indpred IS NULL THEN 'key' ELSE 'unique' END,
        relname::text, attname::text, ''
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
    JOIN pg_attribute ON attrelid = indrelid
        AND (attnum = ANY (indkey[0:indnkeyatts - 1]) OR concat(indexprs) LIKE '%:varattno ' || attnum || ' %')
    WHERE indrelid = $1::text::regclass AND (indisunique OR indisexclusion)
    UNION ALL
    SELECT 'condition', '', attname::text, ''
    FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND concat(indpred) LIKE '%:varattno ' || attnum || ' %'
    WHERE indrelid = $1::text::regclass AND (indisunique OR indisexclusion)
    UNION ALL
    SELECT CASE WHEN confrelid = conrelid THEN 'self' ELSE 'other' END, conname::text, own.attname::text, coalesce(referred.attname::text, '')
    FROM pg_constraint CROSS JOIN unnest(conkey, confkey) pair (own, referred)
    JOIN pg_attribute own ON own.attrelid = conrelid AND own.attnum = pair.own
    LEFT JOIN pg_attribute referred ON referred.attrelid = confrelid AND referred.attnum = pair.referred
    WHERE conrelid = $1::text::regclass AND contype IN ('c', 'f')
) parts (sort, name, own, referred) ORDER BY sort, name, own;
