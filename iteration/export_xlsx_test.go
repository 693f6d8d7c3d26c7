package iteration_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/xlsx/xlsxread"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// sheetAsText returns the rows of an exported sheet below a row, with commas between their cells.
func sheetAsText(t *testing.T, bucket checkpoint.Bucket, name, sheet string, after int64) string {
	t.Helper()
	object, err := bucket.Stat(t.Context(), name)
	must.OK(t, err)
	book, err := xlsxread.Open(t.Context(), bucket, object, xlsxread.Limits{})
	must.OK(t, err)
	defer book.Close()
	rows, err := book.Rows(sheet, after)
	must.OK(t, err)
	var text strings.Builder
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return text.String()
		}
		must.OK(t, err)
		var cells []string
		for _, cell := range row.Cells {
			cells = append(cells, cell.String())
		}
		text.WriteString(strings.Join(cells, ",") + "\n")
	}
}

func TestWorkbookInterruptedAtEveryBoundaryIsExact(t *testing.T) {
	env, to := testutil.New(t), tempDestination(t, "squares.xlsx")
	bucket := to.Bucket
	beforeEach(to, "Read", func(name string) error { t.Errorf("downloaded %s", name); return nil })
	enqueue := handle(env, exportOf(6, to, func(ctx context.Context, n int, out *squareOutput) error {
		if err := writeSquare(ctx, n, out); err != nil || n != 4 {
			return err
		}
		return iteration.Reject(errors.New("not this one"))
	}, iteration.Parallel(3)))
	env.EveryBoundary(func() {}, enqueue, func(id string) {
		env.Expect(id, worker.Completed, 5, 1)
		if got, want := sheetAsText(t, bucket, to.Name, "Sheet1", 0), squaresOf([]int{1, 2, 3, 5, 6}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		must.OK(t, bucket.Delete(t.Context(), to.Name))
	})
}

func TestWorkbookGoesOnInAFurtherSheetWhereverItStops(t *testing.T) {
	const fullSheet = 1_048_575 // rows under the header
	type number struct{ N int }
	env, to := testutil.New(t), tempDestination(t, "numbers.xlsx")
	to.Format = iteration.AsXLSX{Sheet: "Numbers"}
	lastOfUnit := []int{0, fullSheet - 1, fullSheet, fullSheet + 1, fullSheet + 2, fullSheet + 3}
	id := submit(t, env, exportOf(5, to, func(_ context.Context, unit int, out *iteration.Output[number]) (err error) {
		for n := lastOfUnit[unit-1] + 1; n <= lastOfUnit[unit] && err == nil; n++ {
			err = out.Write(number{n})
		}
		return err
	}))
	env.Interrupt(testutil.AfterUnit(1))
	env.Crash(testutil.AfterUnit(2)) // in the second sheet
	env.Interrupt(testutil.AfterUnit(1))
	env.Interrupt(testutil.AfterUnit(1))
	env.Drain()
	env.Expect(id, worker.Completed, 5, 0)

	if got := sheetAsText(t, to.Bucket, to.Name, "Numbers (2)", 0); got != "N\n1048576\n1048577\n1048578\n" {
		t.Errorf("the second sheet holds %.80q", got)
	}
	if got := sheetAsText(t, to.Bucket, to.Name, "", fullSheet); got != "1048575\n1048576\n1048577\n1048578\n" {
		t.Errorf("the table ends in %.80q", got)
	}
}

func TestWorkbookWithNoRowsHasItsHeader(t *testing.T) {
	env, to := testutil.New(t), tempDestination(t, "squares.xlsx")
	submit(t, env, exportOf(0, to, writeSquare))
	env.Drain()
	if got := sheetAsText(t, to.Bucket, to.Name, "", 0); got != "N,Square\n" {
		t.Errorf("got %q", got)
	}
}

func TestWhatAWorkbookCannotHoldIsRefused(t *testing.T) {
	type note struct{ Text string }
	for want, got := range map[string]string{
		`column "Text": the text has 32768 characters`: exportRows(t, "f.xlsx", nil, note{strings.Repeat("a", 32_768)}),
		"column 2: the text is not valid UTF-8":        exportRows(t, "f.xlsx", nil, []string{"a", "\xff"}),
		"there are 16385 columns":                      exportRows(t, "f.xlsx", nil, make([]string, 16_385)),
		`cannot be named "a/b"`:                        exportRows(t, "f.xlsx", iteration.AsXLSX{Sheet: "a/b"}, note{}),
		"compressed already":                           exportRows(t, "f.xlsx.gz", nil, note{}),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %.200q, want an error with %q", got, want)
		}
	}
}

func TestALocaleSpellsValuesAsExcelReadsThemThere(t *testing.T) {
	type row struct {
		Cost  float64   `csv:"Cost, net"`
		Exact string    `csv:",number"`
		Due   time.Time `layout:"2/1/2006"`
		Seen  time.Time
		Zoned time.Time
		Paid  bool
	}
	noon := time.Date(2024, 3, 4, 12, 0, 0, 0, time.UTC)
	value := row{-1234.5, "0.10", noon, noon, noon.In(time.FixedZone("", 3600)), true}
	for _, c := range []struct {
		format iteration.AsCSV
		want   string
	}{
		{iteration.AsCSV{Locale: "de"}, "-1234,5;0,10;04.03.2024;04.03.2024 12:00:00;%s;WAHR"},
		{iteration.AsCSV{Locale: "fr", Separator: ','}, `"-1234,5","0,10",04/03/2024,04/03/2024 12:00:00,%s,VRAI`},
		{iteration.AsCSV{Locale: "en-US"}, "-1234.5,0.10,03/04/2024,03/04/2024 12:00:00,%s,TRUE"},
		{iteration.AsCSV{Locale: "ja"}, "-1234.5,0.10,2024-03-04,2024-03-04 12:00:00,%s,TRUE"},
	} {
		header, got, _ := strings.Cut(exportRows(t, "f.csv", c.format, value), "\n")
		if want := fmt.Sprintf(c.want+"\n", "2024-03-04T13:00:00+01:00"); got != want || !strings.HasPrefix(header, "\uFEFF\"Cost, net\"") {
			t.Errorf("%s: got %q and %q, want %q", c.format.Locale, header, got, want)
		}
	}
	if got := exportRows(t, "f.csv", iteration.AsCSV{Locale: "ja", Encoding: "shift_jis"}, []string{"山"}); got != "\x8eR\n" {
		t.Errorf("in Shift_JIS: %q", got)
	}
	if got := exportRows(t, "f.csv", iteration.AsCSV{Locale: "en"}, value); !strings.Contains(got, "en-GB") {
		t.Errorf("for no country: %q", got)
	}
}
