package sqltest

import (
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
)

func (f *fixture[Tx]) expectProgress(id string, position, total int64) {
	f.Helper()
	report, err := progress.Read(f.Context(), f.Client, id)
	must.OK(f.T, err)
	step := report.Current()
	f.expectSame("the progress", []int64{step.Position, step.Total}, []int64{position, total})
}

func (f *fixture[Tx]) keysetTotal() {
	query := f.createIDs(6)
	query.Count = true
	var visited []int64
	id := f.visit(&query, &visited)
	f.Interrupt(testutil.AfterUnit(2))
	f.expectProgress(id, 2, 6)

	f.exec("DELETE FROM items WHERE id <= 2", "INSERT INTO items VALUES (7), (8), (9)")
	f.Interrupt(testutil.AfterUnit(1))
	f.expectProgress(id, 3, 6)
	f.Interrupt(testutil.AfterUnit(4))
	f.expectProgress(id, 7, 8)
	f.Drain()
	f.expectProgress(id, 9, 9)
}

func (f *fixture[Tx]) keysetRecount() {
	query := f.createIDs(6)
	var visited []int64
	id := f.visit(&query, &visited)
	f.Interrupt(testutil.AfterUnit(2))
	f.expectProgress(id, 0, 0)

	query.Count = true
	f.Interrupt(testutil.AfterUnit(1))
	f.expectProgress(id, 3, 6)
	f.exec("DELETE FROM items WHERE id = 6")
	f.Drain()
	f.expectProgress(id, 5, 5)
}
