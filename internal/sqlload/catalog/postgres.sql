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
WITH RECURSIVE typed AS (
    SELECT attnum AS place, atttypid AS type, atttypmod AS size, false AS has_default
    FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
    UNION ALL SELECT place, typbasetype, greatest(size, typtypmod), has_default OR typdefault IS NOT NULL
    FROM typed JOIN pg_type ON oid = type AND typtype = 'd'
)
SELECT attname::text, CASE WHEN typtype = 'e' THEN 'enum' ELSE typname::text END, format_type(type, -1), size::int8, -1::int8,
    atthasdef OR attidentity <> '' OR has_default,
    attidentity <> '' OR EXISTS (SELECT FROM pg_attrdef, regexp_matches(adbin::text, ':funcid (\d+)', 'g') called
        JOIN pg_proc ON pg_proc.oid = called[1]::oid AND provolatile = 'v' WHERE adrelid = attrelid AND adnum = attnum),
    attgenerated <> '' OR attidentity = 'a'
FROM typed JOIN pg_type ON oid = type AND typtype <> 'd' JOIN pg_attribute ON attrelid = $1::text::regclass AND attnum = place ORDER BY place;

-- constraints: the sort and name of each, and a column of it. A foreign key to the table itself also has the column referred to,
-- and a unique index a word there if NULLs conflict in it.
SELECT * FROM (
    SELECT CASE WHEN indrelid = $1::text::regclass AND indisunique AND indisvalid AND indexprs IS NULL AND indpred IS NULL THEN 'key' ELSE 'unique' END,
        relname::text, attname::text, CASE WHEN pg_get_indexdef(indexrelid) LIKE '%NULLS NOT DISTINCT%' THEN 'nulls' ELSE '' END
    FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
    JOIN pg_attribute ON attrelid = indrelid
        AND (attnum = ANY (indkey[0:indnkeyatts - 1]) OR concat(indexprs) LIKE '%:varattno ' || attnum || ' %')
    WHERE (indisunique OR indisexclusion) AND (indrelid = $1::text::regclass
        OR NOT relispartition AND indrelid IN (SELECT relid FROM pg_partition_tree($1::text::regclass)))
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
