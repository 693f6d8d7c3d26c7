package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/worker"
)

const (
	units      = 140 // of each long loop
	uploadName = "staff.csv"
	exportName = "staff.csv.gz"
)

type companyArgs struct {
	Company string `json:"company"`
}

var (
	importStaff = worker.Define[companyArgs]("import", worker.LimitPer(1, "company"))
	loadStaff   = worker.Define[companyArgs]("load")
	exportStaff = worker.Define[companyArgs]("export")
	addUp       = worker.Define[companyArgs]("slice")
	catchUp     = worker.Define[companyArgs]("unprocessed")

	countToThree = worker.Define[companyArgs]("short")
)

type employee struct {
	ID      int64
	Name    string
	HiredOn time.Time `csv:"hired_on" layout:"2006-01-02"`
	Salary  float64
}

func employeeNumber(n int64) employee {
	hired := time.Date(2020, time.Month(1+n%12), int(1+n%11), 0, 0, 0, 0, time.UTC)
	return employee{n, fmt.Sprint("Zoë ", n), hired, 1000 + float64(n) + 0.5}
}

func (e employee) String() string {
	return fmt.Sprintf("%d,%s,%s,%v", e.ID, e.Name, e.HiredOn.Format(time.DateOnly), e.Salary)
}

// rejected says which units the handlers turn down.
func rejected(n int64) bool { return n%10 == 7 }

func verdict(n int64) error {
	if rejected(n) {
		return iteration.Reject(progress.RowError{Code: "left", Message: "has left the company"})
	}
	return nil
}

func numbers() []int64 {
	list := make([]int64, units)
	for i := range list {
		list[i] = int64(i + 1)
	}
	return list
}

func openDatabase(dir string) (*sql.DB, error) {
	return sql.Open("sqlite", filepath.Join(dir, "staff.db")+"?_pragma=journal_mode(wal)&_pragma=synchronous(off)&_pragma=busy_timeout(60000)")
}

func (a *app) handleLoops(w *worker.Worker) {
	importStaff.Handle(w, a.importStaff)
	loadStaff.Handle(w, a.loadStaff)
	exportStaff.Handle(w, a.exportStaff)
	addUp.Handle(w, a.addUp)
	catchUp.Handle(w, a.catchUp)
	countToThree.Handle(w, func(ctx context.Context, job *worker.Job[companyArgs]) error {
		_, err := iteration.Each(ctx, job, "count", iteration.Range(1, 3), func(context.Context, int64) error { return nil })
		return err
	})
}

func (a *app) importStaff(ctx context.Context, job *worker.Job[companyArgs]) error {
	rows := iteration.CSV[employee](checkpoint.Dir(a.dir), uploadName)
	_, err := iteration.Each(ctx, job, "rows", rows, func(ctx context.Context, e employee) error {
		a.unit(ctx, job.Kind, e.ID, e.String())
		return verdict(e.ID)
	})
	return err
}

func (a *app) loadStaff(ctx context.Context, job *worker.Job[companyArgs]) error {
	pool, err := openDatabase(a.dir)
	if err != nil {
		return err
	}
	defer pool.Close()
	db := sqldb.New(pool, sqldb.SQLite)
	if err := db.CreateTables(ctx); err != nil {
		return err
	}
	rows := iteration.CSV[employee](checkpoint.Dir(a.dir), uploadName)
	_, err = iteration.EachTx(ctx, job, "rows", db, rows, func(ctx context.Context, tx *sql.Tx, e employee) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO staff VALUES (?)", e.String())
		if err != nil {
			return err
		}
		a.unit(ctx, job.Kind, e.ID, e.String())
		return verdict(e.ID)
	})
	return err
}

func (a *app) exportStaff(ctx context.Context, job *worker.Job[companyArgs]) error {
	to := iteration.Destination{Bucket: checkpoint.Dir(a.dir), Name: exportName}
	_, err := iteration.Export(ctx, job, "rows", iteration.Range(1, units), to, func(ctx context.Context, n int64, out *iteration.Output[employee]) error {
		a.unit(ctx, job.Kind, n, "")
		if err := out.Write(employeeNumber(n)); err != nil {
			return err
		}
		return verdict(n)
	})
	return err
}

func (a *app) addUp(ctx context.Context, job *worker.Job[companyArgs]) error {
	visit := func(ctx context.Context, n int64) (int64, error) {
		a.unit(ctx, job.Kind, n, "")
		return n, verdict(n)
	}
	sum, _, err := iteration.Fold(ctx, job, "rows", iteration.Slice(numbers()), visit, func(sum *int64, n int64) { *sum += n })
	if err != nil {
		return err
	}
	return worker.SetResult(job, sum)
}

func (a *app) catchUp(ctx context.Context, job *worker.Job[companyArgs]) error {
	todo := iteration.Unprocessed(iteration.Slice(numbers()), progress.IDs[int64](job, "done"), func(n int64) int64 { return n })
	_, err := iteration.Each(ctx, job, "rows", todo, func(ctx context.Context, n int64) error {
		a.unit(ctx, job.Kind, n, "")
		return nil
	})
	return err
}
