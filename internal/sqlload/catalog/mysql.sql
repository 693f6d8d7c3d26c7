-- table: see postgres.sql. Triggers and foreign keys act row by row, also in a bulk statement.
SELECT CASE WHEN table_type = 'VIEW' THEN 'it is not a table'
        WHEN NOT EXISTS (SELECT 1 FROM information_schema.engines e WHERE e.engine = t.engine AND e.savepoints = 'YES')
        THEN 'its engine has no transactions: use InnoDB' ELSE '' END,
    TRUE, FALSE,
    EXISTS (SELECT 1 FROM information_schema.triggers
        WHERE event_object_schema = $schema AND event_object_table = $table AND event_manipulation <> 'DELETE')
FROM information_schema.tables t WHERE table_schema = $schema AND table_name = $table;

-- columns
SELECT column_name, data_type, CONCAT(column_type, ' ', COALESCE(character_set_name, ''), ' ', IF(is_nullable = 'NO' AND VERSION() NOT LIKE '%MariaDB%', 'required ', ''), extra),
    CAST(COALESCE(character_maximum_length, numeric_precision, -1) AS SIGNED), CAST(COALESCE(numeric_scale, datetime_precision, -1) AS SIGNED),
    COALESCE(column_default, 'NULL') <> 'NULL' OR extra LIKE '%auto_increment%',
    extra LIKE '%auto_increment%' OR COALESCE(column_default, '') LIKE '%uuid%(%', COALESCE(generation_expression, '') <> ''
FROM information_schema.columns WHERE table_schema = $schema AND table_name = $table ORDER BY ordinal_position;

-- constraints: an index on an expression has no column's name.
SELECT CASE WHEN sub_part IS NULL AND column_name IS NOT NULL THEN 'key' ELSE 'unique' END, index_name, COALESCE(column_name, ''), ''
FROM information_schema.statistics WHERE table_schema = $schema AND table_name = $table AND non_unique = 0
UNION ALL
SELECT CASE WHEN referenced_table_schema = table_schema AND referenced_table_name = table_name THEN 'self' ELSE 'other' END,
    constraint_name, column_name, referenced_column_name
FROM information_schema.key_column_usage WHERE table_schema = $schema AND table_name = $table AND referenced_table_name IS NOT NULL;
