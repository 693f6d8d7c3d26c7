package sqltest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/internal/sqlstore"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func keysetTests[Tx any]() []test[Tx] {
	type f = fixture[Tx]
	return []test[Tx]{
		{"KeysetVisitsEveryRowOfOneSortValue", (*f).keysetWithOneSortValue},
		{"KeysetResumesInEveryOrderAndType", (*f).keysetOrders},
		{"KeysetScansTypedColumnsAndTakesArguments", (*f).keysetArguments},
		{"KeysetThatWouldSkipRowsIsAnError", (*f).keysetMistakes},
		{"KeysetInAnotherOrderKeepsItsPosition", (*f).keysetReordered},
		{"KeysetFindsTiesBetweenValuesThatLookDifferent", (*f).keysetHiddenTies},
		{"KeysetSeesWhatEarlierPagesChangedUnlessItReadsAhead", (*f).keysetFreshness},
		{"KeysetReadsAheadOfAnExport", (*f).keysetExport},
		{"KeysetReadsAheadOfTransactions", (*f).keysetAheadOfTransactions},
		{"KeysetFailsAfterTheRowsBeforeAPageReadAhead", (*f).keysetFailureAhead},
		{"KeysetAbandonsAPageReadAheadWhenItStops", (*f).keysetStopAhead},
		{"KeysetCountsOnceAndEndsAtItsTotal", (*f).keysetTotal},
		{"KeysetCountsAgainIfItsTotalWasNotKept", (*f).keysetRecount},
	}
}

// visit enqueues a job that collects the query's first column. It skips any others.
func (f *fixture[Tx]) visit(query *iteration.Query, visited *[]int64) string {
	return f.submit(func(ctx context.Context, job *bareJob) error {
		rows := iteration.Keyset(f.db, *query, func(id *int64) []any {
			fields := []any{id}
			for range strings.Count(query.SQL, ",") {
				fields = append(fields, new(any))
			}
			return fields
		})
		_, err := iteration.Each(ctx, job, "rows", rows, func(_ context.Context, id int64) error {
			*visited = append(*visited, id)
			return nil
		})
		return err
	})
}

func (f *fixture[Tx]) keysetWithOneSortValue() {
	var rows []string
	for _, id := range upTo(1000) {
		rows = append(rows, fmt.Sprintf("(%d, 7)", id))
	}
	f.exec("CREATE TABLE items (id bigint PRIMARY KEY, score integer)", "INSERT INTO items VALUES "+strings.Join(rows, ", "))
	var visited []int64
	id := f.visit(&iteration.Query{SQL: "SELECT id, score FROM items;", OrderBy: []string{"score", "id"}, PageSize: 100}, &visited)
	f.Interrupt(testutil.AfterUnit(250))
	f.exec("DELETE FROM items WHERE id <= 250") // even the cursor's own row
	f.Drain()
	f.Expect(id, worker.Completed, 1000, 0)
	f.expectSame("the visit", visited, upTo(1000))
}

// createItems makes a table whose keys are easily damaged on their way through a cursor.
func (f *fixture[Tx]) createItems() {
	types := map[sqlstore.Dialect][]any{
		sqlstore.Postgres: {"text", "timestamptz", "bytea"},
		sqlstore.MySQL:    {"varchar(20) CHARACTER SET utf8mb4", "datetime(6)", "varbinary(8)"},
		sqlstore.SQLite:   {"text COLLATE NOCASE", "datetime", "blob"},
	}[f.tables.Dialect]
	f.exec(fmt.Sprintf("CREATE TABLE items (id bigint PRIMARY KEY, name %s, made %s, hash %s, ratio double precision, price decimal(30, 2), flag boolean, note text)", types...))
	bytes := "x'%s'"
	if f.tables.Dialect == sqlstore.Postgres {
		bytes = `'\x%s'`
	}
	for i := range 9 {
		f.exec(fmt.Sprintf("INSERT INTO items VALUES (%d, '%s', '2024-03-01 10:00:00.00000%d', "+bytes+", %v, 1234567890123456789.0%d, %t, NULL)",
			9007199254740993+i, []string{"b", "B", "é?", "", "a''$1"}[i%5], i%4, []string{"ff00", "41", "", "61"}[i%4], 0.1*float64(i%4), (9-i)%4, i%2 == 0))
	}
}

func (f *fixture[Tx]) keysetOrders() {
	f.createItems()
	for _, order := range []string{
		"id", "id DESC", "name,id", "made DESC,id desc", "made,id DESC", "hash,id", "ratio DESC,id", "price,id", "flag DESC,name ASC,id DESC",
	} {
		var visited []int64
		id := f.visit(&iteration.Query{
			SQL: "SELECT id, name, made, hash, ratio, price, flag FROM items -- all", OrderBy: strings.Split(order, ","), PageSize: 2,
		}, &visited)
		for range 7 {
			f.Interrupt(testutil.AfterUnit(1))
		}
		f.Drain()
		f.Expect(id, worker.Completed, 9, 0)
		f.expectSame("the visit by "+order, visited, f.numbers("SELECT id FROM items ORDER BY "+order))
	}
}

func (f *fixture[Tx]) keysetArguments() {
	f.createItems()
	type item struct {
		id   int64
		made time.Time
	}
	query := iteration.Query{SQL: "SELECT id, made FROM items WHERE name = ?", Args: []any{"é?"}, OrderBy: []string{"made", "id"}, PageSize: 1}
	if f.tables.Dialect == sqlstore.Postgres {
		query.SQL = "SELECT id, made FROM items WHERE name = $1 AND name LIKE '%?'"
	}
	var micros []int64
	source := iteration.Keyset(f.db, query, func(i *item) []any { return []any{&i.id, &i.made} })
	must.OK(f.T, source.Scan(f.Context(), nil, func(row iteration.Item[item, iteration.KeysetCursor]) bool {
		micros = append(micros, int64(row.Value.made.Nanosecond()/1000))
		f.exec("UPDATE items SET note = 'seen'") // would wait for ever on a pool of one
		return true
	}))
	f.expectSame("the visit", micros, []int64{2, 3})
}

func (f *fixture[Tx]) keysetMistakes() {
	f.createItems()
	f.exec("UPDATE items SET ratio = NULL WHERE id = 9007199254740999")
	type mistake struct{ sql, order, cause string }
	mistakes := []mistake{
		{"SELECT id, flag FROM items", "flag", "with a unique column"},
		{"SELECT id, ratio FROM items", "ratio,id", `"ratio" has a NULL`},
		{"SELECT id, ratio FROM items", "ratio DESC,id", `"ratio" has a NULL`},
		{"SELECT id FROM items", "id; DROP TABLE items", "bare name"},
		{"SELECT id FROM items", "missing", "missing"},
	}
	if f.tables.Dialect != sqlstore.Postgres {
		mistakes = append(mistakes, mistake{"SELECT id, name FROM items WHERE id < 9007199254740995", "name", "with a unique column"}) // b and B
	}
	if f.tables.Dialect == sqlstore.MySQL {
		f.exec("ALTER TABLE items ADD size ENUM('small', 'large') NOT NULL DEFAULT 'small'")
		mistakes = append(mistakes, mistake{"SELECT id, size FROM items", "size,id", "of type ENUM"})
	}
	for _, m := range mistakes {
		var visited []int64
		id := f.visit(&iteration.Query{SQL: m.sql, OrderBy: strings.Split(m.order, ","), PageSize: 1}, &visited)
		f.Drain()
		f.expectDead(id, m.cause)
		f.expectSame("the visit by "+m.order, visited, nil)
	}
}

func (f *fixture[Tx]) keysetReordered() {
	f.exec("INSERT INTO seen VALUES (1), (2), (3)")
	var visited []int64
	query := &iteration.Query{SQL: "SELECT n FROM seen", OrderBy: []string{"n"}}
	id := f.visit(query, &visited)
	f.Interrupt(testutil.AfterUnit(2))
	query.OrderBy = []string{"n DESC"}
	f.Drain()
	f.expectDead(id, "restore the order")
	query.OrderBy = []string{"n asc"}
	f.retry(id)
	f.expectSame("the visit", visited, upTo(3))
}

func (f *fixture[Tx]) keysetHiddenTies() {
	column, values := "text COLLATE NOCASE", "(1, 'a'), (2, 'b'), (2, 'c'), (3, 'd'), (4, 'e'), (4, 'E')"
	switch f.tables.Dialect {
	case sqlstore.Postgres:
		column, values = "numeric", "(1, 1), (2, 2), (2, 3), (3, 4), (4, 5.0), (4, 5.00)"
	case sqlstore.MySQL:
		column = "varchar(5)"
	}
	f.exec("CREATE TABLE items (id integer, k "+column+")", "INSERT INTO items VALUES "+values)
	for _, order := range []string{"k", "k,id", "id,k"} {
		var visited []int64
		id := f.visit(&iteration.Query{SQL: "SELECT id, k FROM items", OrderBy: strings.Split(order, ","), PageSize: 1}, &visited)
		f.Drain()
		f.expectDead(id, "with a unique column")
		f.expectSame("the visit by "+order, visited, []int64{1, 2, 2, 3})
	}
}
