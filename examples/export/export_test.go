package main

import (
	"compress/gzip"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/xlsx/xlsxread"
	"github.com/baton/baton/internal/testkit/gcstest"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

// stopping is a bucket that stops the program when its export begins.
type stopping struct {
	checkpoint.Bucket
	stop func()
}

func (b stopping) Stat(ctx context.Context, name string) (checkpoint.Object, error) {
	b.stop()
	return b.Bucket.Stat(ctx, name)
}

func TestSecondRunFinishesWhatTheFirstBegan(t *testing.T) {
	const rows = 50_000
	for name, bucket := range map[string]checkpoint.Bucket{"dir": checkpoint.Dir(t.TempDir()), "gcs": gcstest.Start(t).Bucket} {
		t.Run(name, func(t *testing.T) {
			first, stop := context.WithCancel(t.Context())
			defer stop()
			checkpoint.Register("test", func(context.Context, string) (checkpoint.Bucket, error) { return stopping{bucket, stop}, nil })
			args := []string{
				"-redis", "redis://" + redistest.Mini(t).Options().Addr, "-store", "test://",
				"-db", filepath.Join(t.TempDir(), "orders.db"), "-rows", strconv.Itoa(rows),
			}
			var printed strings.Builder
			must.OK(t, run(first, args, &printed))
			must.OK(t, run(t.Context(), args, &printed))
			for _, want := range []string{"stopped after", "resuming job", "wrote 50000 rows"} {
				if !strings.Contains(printed.String(), want) {
					t.Errorf("no %q in\n%s", want, &printed)
				}
			}
			if err := run(t.Context(), args, io.Discard); err == nil || !strings.Contains(err.Error(), "already exists") {
				t.Errorf("a third run: %v", err)
			}

			obj, err := bucket.Stat(t.Context(), "orders.csv.gz")
			must.OK(t, err)
			stored, err := bucket.Read(t.Context(), obj, 0)
			must.OK(t, err)
			defer stored.Close()
			content, err := gzip.NewReader(stored)
			must.OK(t, err)
			records, err := csv.NewReader(content).ReadAll()
			if err != nil || len(records) != rows+1 {
				t.Fatalf("%d records, %v", len(records), err)
			}
			for i, record := range records[1:] {
				if record[0] != strconv.Itoa(i+1) {
					t.Fatalf("row %d is %q", i+1, record)
				}
			}
		})
	}
}

func TestANameThatEndsInXLSXGivesAWorkbook(t *testing.T) {
	dir := t.TempDir()
	must.OK(t, run(t.Context(), []string{
		"-redis", "redis://" + redistest.Mini(t).Options().Addr, "-store", dir, "-db", filepath.Join(dir, "orders.db"), "-rows", "10", "orders.xlsx",
	}, io.Discard))

	bucket := checkpoint.Dir(dir)
	obj, err := bucket.Stat(t.Context(), "orders.xlsx")
	must.OK(t, err)
	book, err := xlsxread.Open(t.Context(), bucket, obj, xlsxread.Limits{})
	must.OK(t, err)
	defer book.Close()
	rows, err := book.Rows("", 10)
	must.OK(t, err)
	last, err := rows.Next()
	must.OK(t, err)
	if got := fmt.Sprint(last.Cells); got != "[10 customer 10 79190 gift, wrapped]" {
		t.Errorf("the last row is %s", got)
	}
}
