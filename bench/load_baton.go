package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
)

func loadWithBaton[Tx any](ctx context.Context, job *bareJob, db *sqldb.DB[Tx], task databaseTask) error {
	if task.File.Extra > 0 {
		return loadFrom(ctx, job, db, task, iteration.CSV[iteration.Record](checkpoint.Dir(task.File.Dir), employeeFileName, task.File.columns()))
	}
	rows := iteration.CSV[employee](checkpoint.Dir(task.File.Dir), employeeFileName)
	if task.Distinct {
		return loadFrom(ctx, job, db, task, iteration.Distinct(rows, "email", func(e employee) string { return e.Email }))
	}
	return loadFrom(ctx, job, db, task, rows)
}

func loadFrom[T, C, Tx any](ctx context.Context, job *bareJob, db *sqldb.DB[Tx], task databaseTask, rows iteration.Source[T, C]) error {
	into := sqldb.Into{Table: "employees"}
	want := iteration.Loaded{Failed: int64(task.File.refused())}
	if task.Upsert {
		into.Key, into.Update = []string{"id"}, true
		want.Updated = int64(task.File.Rows+1) / 2
	}
	want.Inserted = int64(task.File.Rows) - want.Updated - want.Failed
	options := roomForErrors(task)
	if task.DryRun {
		options = append(options, iteration.DryRun())
	}
	got, err := iteration.Load(ctx, job, "rows", db, rows, into, func(_ context.Context, row T) (T, error) { return row, nil }, options...)
	if err == nil && got != want {
		err = fmt.Errorf("counted %+v, want %+v", got, want)
	}
	return err
}

// roomForErrors lets the largest files end, which have more bad rows than a job allows by default.
func roomForErrors(task databaseTask) []iteration.Option {
	return []iteration.Option{iteration.MaxFailedRows(int64(task.File.Rows)), iteration.MaxReportBytes(1 << 30)}
}

// columns describes the file for records.
func (f employeeFile) columns() iteration.FileOption {
	const text, integer = iteration.TextColumn, iteration.IntegerColumn
	types := []iteration.ColumnType{integer, text, text, text, iteration.DecimalColumn, iteration.DateColumn, iteration.BooleanColumn, text}
	var columns []iteration.Column
	for i, name := range f.header() {
		if i == len(types) {
			types = append(types, integer, text)
		}
		columns = append(columns, iteration.Column{Key: name, Type: types[i], MayBeEmpty: true})
	}
	return iteration.Columns(columns...)
}

func loadOneAtATime(ctx context.Context, job *bareJob, db *sqldb.DB[pgx.Tx], task databaseTask) error {
	rows := iteration.CSV[employee](checkpoint.Dir(task.File.Dir), employeeFileName)
	_, err := iteration.EachTx(ctx, job, "rows", db, iteration.Batches(rows, 500), func(ctx context.Context, tx pgx.Tx, batch []employee) error {
		for i, e := range batch {
			err := iteration.TryRow(ctx, i, func() error {
				_, err := tx.Exec(ctx, "INSERT INTO employees VALUES ($1, $2, $3, $4, $5, $6, $7, $8)", e.fields()...)
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	}, roomForErrors(task)...)
	return err
}
