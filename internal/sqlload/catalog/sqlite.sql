-- table: see postgres.sql. Triggers act row by row, but foreign keys are checked at the end of a statement.
SELECT CASE WHEN type <> 'table' THEN 'it is not a table'
        WHEN (SELECT foreign_keys FROM pragma_foreign_keys) AND sql LIKE '%INITIALLY%DEFERRED%'
        THEN 'SQLite checks its deferred foreign key only at a commit, too late to tell which row broke it: make the key immediate'
        WHEN EXISTS (SELECT 1 FROM $master WHERE tbl_name = t.name COLLATE NOCASE
            AND (sql LIKE '%ON CONFLICT ROLLBACK%' OR replace(sql, ' ', '') LIKE '%RAISE(ROLLBACK%'))
        THEN 'a bad row would undo the whole transaction: write ABORT for ROLLBACK in its constraints and triggers' ELSE '' END,
    TRUE, sql LIKE '%ON CONFLICT%',
    sql LIKE '%ON CONFLICT%' OR EXISTS (SELECT 1 FROM $master WHERE type = 'trigger' AND tbl_name = t.name COLLATE NOCASE)
FROM $master t WHERE name = $table COLLATE NOCASE AND type IN ('table', 'view');

-- columns
SELECT name, '', type, -1, -1, dflt_value IS NOT NULL OR pk = 1 AND upper(type) = 'INTEGER',
    pk = 1 AND upper(type) = 'INTEGER' AND max(pk) OVER () = 1 OR coalesce(dflt_value, '') LIKE '%random%(%', hidden > 1
FROM pragma_table_xinfo($table, $schema) ORDER BY cid;

-- constraints: an INTEGER PRIMARY KEY has no index, and an index on an expression has no column's name.
-- One with a collation of its own cannot find a key.
SELECT 'key', '', name, '' FROM pragma_table_info($table, $schema) WHERE pk > 0
UNION ALL
SELECT CASE WHEN l.partial OR i.name IS NULL
        OR i.coll <> 'BINARY' AND NOT (SELECT sql LIKE '%COLLATE%' FROM $master WHERE type = 'table' AND name = $table COLLATE NOCASE)
    THEN 'unique' ELSE 'key' END, l.name, coalesce(i.name, ''), ''
FROM pragma_index_list($table, $schema) l, pragma_index_xinfo(l.name, $schema) i WHERE i.key AND l."unique" AND l.origin <> 'pk'
UNION ALL
SELECT 'condition', '', '', '' FROM pragma_index_list($table, $schema) WHERE "unique" AND partial
UNION ALL
SELECT CASE WHEN "table" = $table COLLATE NOCASE THEN 'self' ELSE 'other' END, 'foreign key ' || id, "from",
    coalesce("to", (SELECT name FROM pragma_table_info($table, $schema) WHERE pk = seq + 1), '')
FROM pragma_foreign_key_list($table, $schema);
