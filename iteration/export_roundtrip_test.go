package iteration_test

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/table/locale"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type everyType struct {
	ID      int64
	Text    string `csv:"Text, as typed,verbatim"`
	Count   uint64
	Rate    float64
	Small   float32
	Exact   string `csv:",number"`
	Flag    bool
	At      time.Time
	Day     time.Time `layout:"2006-01-02"`
	Swapped time.Time `layout:"02/01/2006"`
	Took    time.Duration
	Maybe   *int
	Break   sql.Null[time.Duration]
	Address netip.Addr
}

// awkward makes up values near the edges of what CSV and workbooks hold.
type awkward struct{ *rand.Rand }

func (a awkward) text() string {
	pieces := []string{
		"'", "'", "=", "+", "-", "@", "＝", " ", "\t", "\r", "\n", "\r\n", `"`, ",", ";", "|", "ID", "sep=", "\uFEFF",
		"a", "007", "1.5", "é", "e\u0301", "山", "😀", "<&>", "_x000D_", "_x", "\x01", "\\", "TRUE", "#N/A",
	}
	var text strings.Builder
	for range a.IntN(5) {
		text.WriteString(pieces[a.IntN(len(pieces))])
	}
	return text.String()
}

func (a awkward) integer() int64 { return int64(a.Uint64()) >> a.IntN(64) }

func (a awkward) float() float64 {
	if n := math.Float64frombits(a.Uint64()); a.IntN(4) == 0 && !math.IsNaN(n) && !math.IsInf(n, 0) {
		return n
	}
	return float64(a.integer()) / math.Pow10(a.IntN(6))
}

// decimal ends in no zero, which a workbook would drop.
func (a awkward) decimal() string {
	return fmt.Sprintf("%d.%d%d", a.integer(), a.IntN(100), 1+a.IntN(9))
}

func (a awkward) unit() time.Duration {
	return []time.Duration{1, time.Millisecond, time.Second, 24 * time.Hour}[a.IntN(4)]
}

func (a awkward) day() time.Time {
	years := []int{2, 1899, 1900, 2024, 2024, 9998}
	return time.Date(years[a.IntN(len(years))], 1, 1+a.IntN(365), 0, 0, 0, 0, time.UTC)
}

func (a awkward) time() time.Time {
	t := a.day().Add(time.Duration(a.Int64N(int64(24 * time.Hour)))).Truncate(a.unit())
	return t.In(time.FixedZone("", []int{0, 0, 0, 19800, -3600, 1172}[a.IntN(6)]))
}

func (a awkward) row() everyType {
	row := everyType{
		ID: a.integer(), Text: a.text(), Count: a.Uint64() >> a.IntN(64), Rate: a.float(), Small: float32(a.NormFloat64()), Exact: a.decimal(),
		Flag: a.IntN(2) == 0, At: a.time(), Day: a.day(), Swapped: a.day(), Took: time.Duration(a.integer()).Truncate(a.unit()), Address: netip.IPv6Loopback(),
	}
	if row.Flag {
		row.Maybe, row.Break = new(a.IntN(9)), sql.Null[time.Duration]{V: row.Took, Valid: true}
	}
	return row
}

func (a awkward) record() iteration.Record {
	record := iteration.Record{
		"name": "=" + fmt.Sprint(a.IntN(9)), "level": a.integer(), "rate": a.float(), "pay": a.decimal(),
		"active": a.IntN(2) == 0, "born": a.day(), "seen": a.time(),
	}
	record[customFields[1+a.IntN(len(customFields)-1)].Key] = nil
	return record
}

// roundTrip exports 100 rows and imports them. It compares what normal makes of them.
func roundTrip[R any](t *testing.T, to *iteration.Destination, makeRow func() R, normal func(R) R, options ...iteration.FileOption) {
	t.Helper()
	var exported, imported []R
	for range 100 {
		exported = append(exported, makeRow())
	}
	env := testutil.New(t)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		_, err := iteration.Export(ctx, job, "out", iteration.Range(1, int64(len(exported))), *to,
			func(_ context.Context, n int64, out *iteration.Output[R]) error { return out.Write(exported[n-1]) })
		if err != nil {
			return err
		}
		_, err = iteration.Each(ctx, job, "in", iteration.Table[R](to.Bucket, to.Name, options...), func(_ context.Context, row R) error {
			imported = append(imported, row)
			return nil
		})
		return err
	})
	env.Drain()
	if status := env.Status(id); status.State != worker.Completed || len(imported) != len(exported) {
		problems, _ := progress.Errors(t.Context(), env.Client, id, "in", 0, 3)
		t.Fatalf("%s as %+v: %d rows came back: %s %v", to.Name, to.Format, len(imported), status.Error, problems)
	}
	for i := range exported {
		if got, want := normal(imported[i]), normal(exported[i]); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s as %+v: exported\n%#v, and imported\n%#v", to.Name, to.Format, want, got)
		}
	}
}

func TestWhateverIsExportedImportsUnchanged(t *testing.T) {
	a := awkward{rand.New(rand.NewPCG(14, 1))}
	check := func(name string, format iteration.Format, options ...iteration.FileOption) {
		destination := func(columns []iteration.Column) *iteration.Destination {
			to := withColumns(t, name, columns)
			to.Format = format
			return to
		}
		roundTrip(t, destination(nil), a.row, func(row everyType) everyType {
			row.At = row.At.UTC()
			return row
		}, options...)
		roundTrip(t, destination(customFields), a.record, func(record iteration.Record) iteration.Record {
			if seen, ok := record["seen"].(time.Time); ok {
				record["seen"] = seen.UTC()
			}
			return record
		}, append(options, iteration.Columns(customFields...))...)
	}
	check("f.xlsx", nil)
	check("f.csv", nil)
	check("f.tsv.gz", nil)
	check("f.csv", iteration.AsCSV{Verbatim: true}, iteration.KeepApostrophes())
	check("f.csv", iteration.AsCSV{Locale: "de", Separator: ','}, iteration.Locale("de"))
	checked := map[locale.Locale]bool{}
	for _, name := range locale.Names() {
		if l, _ := locale.Find(name); !checked[l] {
			checked[l] = true
			check("f.csv", iteration.AsCSV{Locale: name}, iteration.Locale(name))
		}
	}
}

func TestAnyCellsThatAreExportedImportUnchanged(t *testing.T) {
	a := awkward{rand.New(rand.NewPCG(14, 2))}
	header := []string{"ID", "=b", "c"}
	cells := func() []string { return []string{a.text(), a.text() + "x", a.text()} }
	for _, format := range []iteration.Format{iteration.AsXLSX{Header: header}, iteration.AsCSV{Header: header}, iteration.AsCSV{Header: header, Separator: '|'}} {
		to := tempDestination(t, "cells")
		to.Format = format
		roundTrip(t, to, cells, func(row []string) []string { return row })
	}
}
