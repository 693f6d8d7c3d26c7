// Employees imports a CSV file or a workbook into a database, exactly once.
//
//	go run ./examples/employees [-db URL] [-dry-run] [-locale NAME] [-encoding NAME] [-sheet NAME] FILE
//
// With -db it loads the table employees of that PostgreSQL, which it creates if need be, and prints the
// counts. Without, it loads a temporary SQLite and prints the table as JSON Lines. With -dry-run it
// leaves the table as it is, and prints what the counts would be.
//
// The file has the columns id, name, email, department, salary, hired_on, active and, if it likes, note.
// What was left out and row errors go to standard error, and the errors make the exit status 1. The job
// is in job.go; this file gives it an embedded Redis.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"unicode/utf8"

	"github.com/alicebob/miniredis/v2"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

// settings are what the flags say.
type settings struct {
	url    string // of PostgreSQL
	dryRun bool
	file   []iteration.FileOption
}

func main() {
	url := flag.String("db", "", "the `URL` of a PostgreSQL to load into, such as postgres://localhost/staff")
	dryRun := flag.Bool("dry-run", false, "change nothing, and print what would be loaded")
	options := fileFlags()
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: employees [flags] FILE")
		flag.PrintDefaults()
		os.Exit(2)
	}
	err := run(signals.Watch(context.Background()), flag.Arg(0), settings{*url, *dryRun, *options}, os.Stdout, os.Stderr)
	if err != nil {
		fmt.Fprintln(os.Stderr, "employees:", err)
		os.Exit(1)
	}
}

// fileFlags defines a flag for each option that an error may ask for.
func fileFlags() *[]iteration.FileOption {
	var options []iteration.FileOption
	define := func(name, usage string, parse func(string) (option iteration.FileOption, ok bool)) {
		flag.Func(name, usage, func(value string) error {
			option, ok := parse(value)
			if !ok {
				return errors.New("see the usage below")
			}
			options = append(options, option)
			return nil
		})
	}
	define("encoding", "the file's encoding, such as shift_jis (default utf-8)", func(name string) (iteration.FileOption, bool) {
		return iteration.Encoding(name), true
	})
	define("locale", "how dates, numbers and booleans are written, such as de or en-GB", func(name string) (iteration.FileOption, bool) {
		return iteration.Locale(name), true
	})
	define("sheet", "the sheet of a workbook (default the first that is visible)", func(name string) (iteration.FileOption, bool) {
		return iteration.Sheet(name), true
	})
	define("header-row", "the number of the header's row", func(text string) (iteration.FileOption, bool) {
		row, err := strconv.Atoi(text)
		return iteration.HeaderRow(row), err == nil
	})
	define("separator", "the character between a CSV file's cells", func(text string) (iteration.FileOption, bool) {
		separator, size := utf8.DecodeRuneInString(text)
		return iteration.Separator(separator), size > 0 && size == len(text)
	})
	define("date-order", "dmy, mdy or ymd, for dates such as 03/04/2024", func(name string) (iteration.FileOption, bool) {
		order, ok := map[string]iteration.Order{"dmy": iteration.DayFirst, "mdy": iteration.MonthFirst, "ymd": iteration.YearFirst}[name]
		return iteration.DateOrder(order), ok
	})
	define("decimal-mark", "point or comma, for numbers such as 1,234", func(name string) (iteration.FileOption, bool) {
		mark, ok := map[string]rune{"point": '.', ".": '.', "comma": ',', ",": ','}[name]
		return iteration.DecimalMark(mark), ok
	})
	define("earliest-year", "the earliest year that two digits stand for, such as 1950", func(text string) (iteration.FileOption, bool) {
		year, err := strconv.Atoi(text)
		return iteration.EarliestYear(year), err == nil
	})
	return &options
}

func run(ctx context.Context, path string, s settings, stdout, stderr io.Writer) error {
	embedded, err := miniredis.Run()
	if err != nil {
		return err
	}
	defer embedded.Close()
	client, err := worker.Connect(ctx, "redis://"+embedded.Addr())
	if err != nil {
		return err
	}
	defer client.Close()

	dir, err := os.MkdirTemp("", "employees")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	pool, db, err := openDatabase(ctx, s.url, dir)
	if err != nil {
		return err
	}
	defer pool.Close()

	uploads := checkpoint.Dir(filepath.Dir(path))
	w := worker.New(client, worker.Config{Logger: slog.New(slog.DiscardHandler)})
	Import.Handle(w, Importer{db, func(name string) *iteration.TableFile[Employee] {
		return iteration.Table[Employee](uploads, name, s.file...)
	}}.Run)
	id, err := Import.Enqueue(ctx, client, Upload{filepath.Base(path), s.dryRun})
	if err != nil {
		return err
	}

	var status *worker.Status
	group, working := errgroup.WithContext(ctx)
	working, stop := context.WithCancel(working)
	group.Go(func() error { return w.Run(working) })
	group.Go(func() (err error) {
		defer stop()
		status, err = client.Wait(working, id)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}

	if s.url == "" && !s.dryRun {
		err = printTable(ctx, stdout, pool)
	} else if status.State == worker.Completed {
		err = printCounts(stdout, status, s.dryRun)
	}
	err = errors.Join(err, printReport(ctx, stderr, client, id, path))
	if status.State != worker.Completed {
		err = errors.Join(err, errors.New(status.Error))
	}
	return err
}
