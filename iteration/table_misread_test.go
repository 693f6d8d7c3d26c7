package iteration_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
)

// An outcome is what a scan gave, by the number of each row.
type outcome[T any] struct {
	values   map[int64]T
	problems map[int64]string // the first one's code
	inOrder  []T
	cursors  []iteration.CSVCursor
}

func scanFile[T any](t *testing.T, rows *iteration.CSVFile[T], after *iteration.CSVCursor) (outcome[T], error) {
	o := outcome[T]{values: map[int64]T{}, problems: map[int64]string{}}
	err := rows.Scan(t.Context(), after, func(item iteration.Item[T, iteration.CSVCursor]) bool {
		o.cursors = append(o.cursors, item.Cursor)
		if len(item.Problems) > 0 {
			o.problems[item.Row] = item.Problems[0].Code
			return true
		}
		o.values[item.Row] = item.Value
		o.inOrder = append(o.inOrder, item.Value)
		return true
	})
	return o, err
}

func readCSV[T any](t *testing.T, content string, options ...iteration.FileOption) outcome[T] {
	t.Helper()
	o, err := scanFile(t, iteration.CSV[T](uploaded(t, content), "staff", options...), nil)
	must.OK(t, err)
	return o
}

func wantBadCSV[T any](t *testing.T, content, words string, options ...iteration.FileOption) {
	t.Helper()
	_, err := scanFile(t, iteration.CSV[T](uploaded(t, content), "staff", options...), nil)
	wantBadFile(t, err, words)
}

func wantBadFile(t *testing.T, err error, words string) {
	t.Helper()
	if !errors.Is(err, iteration.ErrBadFile) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a bad file with %q", err, words)
	}
}

func wantSame[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func linesOf(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

type (
	amountRow struct{ Amount float64 }
	whenRow   struct{ When time.Time }
)

func TestAFewCellsNeverSettleTheirColumn(t *testing.T) {
	for _, c := range []struct{ rows, typos int }{{20, 1}, {3000, 3}} {
		amounts := linesOf(c.rows, func(i int) string { return fmt.Sprintf("x;%d,000", 40+i%50) }) +
			linesOf(c.typos, func(i int) string { return fmt.Sprintf("x;%d,00", 48+i) })
		dates := linesOf(c.rows, func(i int) string { return fmt.Sprintf("x;%02d/01/2024", 2+i%11) }) +
			linesOf(c.typos, func(i int) string { return fmt.Sprintf("x;%d/01/2024", 13+i) })
		wantSame(t, len(readCSV[amountRow](t, "name;amount\n"+amounts).problems), c.rows)
		wantSame(t, len(readCSV[whenRow](t, "name;when\n"+dates).problems), c.rows)
	}
}

func TestAFewCellsAgainstAClearMajorityAreTheOnlyBadRows(t *testing.T) {
	dates := linesOf(28, func(i int) string { return fmt.Sprintf("03/%02d/2024", 1+i) })
	got := readCSV[whenRow](t, "when\n13/03/2024\n14/03/2024\n"+dates)
	wantSame(t, got.problems, map[int64]string{2: "invalid_date.order", 3: "invalid_date.order"})
	wantSame(t, got.inOrder[0].When, time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC))

	other := linesOf(12, func(i int) string { return fmt.Sprintf("%d/03/2024", 13+i) })
	wantSame(t, readCSV[whenRow](t, "when\n"+dates+other).problems[2], "ambiguous_date")
}

func TestAValueIsExactOrReported(t *testing.T) {
	newYork, err := time.LoadLocation("America/New_York")
	must.OK(t, err)
	got := readCSV[whenRow](t, "when\n24-Jan-05\n2024-03-10 02:10\n2024-05-17-06:00\n",
		iteration.DateOrder(iteration.YearFirst), iteration.EarliestYear(1970), iteration.TimeZone(newYork))
	wantSame(t, got.values[2].When.Format(time.RFC3339), "2024-01-05T00:00:00-05:00")
	wantSame(t, got.problems, map[int64]string{3: "invalid_date.skipped_time"})
	wantSame(t, got.values[4].When.Format(time.RFC3339), "2024-05-17T00:00:00-06:00")

	wantSame(t, readCSV[amountRow](t, "amount\n$400.00\n($30.00)\n$(0.25)\n+ $12.00\n- $18.50\n640.00-\n").inOrder,
		[]amountRow{{400}, {-30}, {-0.25}, {12}, {-18.5}, {-640}})
}

func TestUTF8IsRefusedUnderAnotherEncodingHoweverLateItShows(t *testing.T) {
	for _, plainRows := range []int{4000, 100_000} {
		content := "name,city\n" + strings.Repeat("Plain Person,Plain Town\n", plainRows)
		wantBadCSV[[]string](t, content+"Zoë,Köln\n", "is in UTF-8", iteration.Encoding("windows-1252"))
		got := readCSV[[]string](t, content+"Zo\xeb,K\xf6ln\n", iteration.Encoding("windows-1252"))
		wantSame(t, got.inOrder[plainRows], []string{"Zoë", "Köln"})
	}
}

func TestJoinedFilesLoseTheirMarksAndReportTheirHeaders(t *testing.T) {
	got := readCSV[[]string](t, "\uFEFF\"Ada\",\"Leeds\"\n\uFEFF\"Bo\",\"York\"\n", iteration.NoHeader())
	wantSame(t, got.inOrder, [][]string{{"Ada", "Leeds"}, {"Bo", "York"}})
	got = readCSV[[]string](t, strings.Repeat("\uFEFFname,city\nAda,Leeds\n", 2))
	wantSame(t, got.problems, map[int64]string{3: "repeated_header"})
}

func TestRowsOfDataAreNeverTakenForTitles(t *testing.T) {
	const wide = "Di,Bath,desk,north,blue\nEd,Ely,desk,south,red\nFlo,Ayr,field,east,green\nGus,Rye,field,west,grey\nHal,Diss,desk,north,pink\n"
	got := readCSV[[]string](t, "name,city\nAda,Leeds\nBo,York\nCy,Hull\n"+wide)
	wantSame(t, []int{len(got.values), len(got.problems)}, []int{3, 5})
	got = readCSV[[]string](t, "name,city\nAda,Leeds\n"+wide)
	wantSame(t, []int{len(got.values), len(got.problems)}, []int{1, 5})

	const twoTables = "Meetings,,,,\nWho,Topic,,,\nAda,Budget,,,\nBo,Hiring,,,\nCy,Audit,,,\n,,,,\nTravel,,,,\nWho,From,To,By,Class\nAda,Leeds,York,Train,Second\n"
	wantSame(t, readCSV[[]string](t, twoTables).values[3], []string{"Ada", "Budget", "", "", ""})
	type trip struct{ From, To string }
	wantBadCSV[trip](t, twoTables, "row 2 looks like data, but stands above the header in row 8")
	wantSame(t, readCSV[trip](t, twoTables, iteration.HeaderRow(8)).inOrder, []trip{{"Leeds", "York"}})
	wantBadCSV[hire](t, "1,Ann\nid,name\n2,Bo\n", "row 1 looks like data")
}

func TestTheHeaderIsFoundBelowAnyTitle(t *testing.T) {
	for content, want := range map[string][]string{
		"Created by the lab,Sample 4 on Monday, March 4 2024\nwave,level\n400,98.7\n399,98.8\n":                                                               {"wave", "level"},
		"\"Transactions for account 0000\"\n\"Date\",\"Action\",\"Amount\"\n":                                                                                 {"Date", "Action", "Amount"},
		"Account,0000\nCurrency,EUR\nBalance,12.50\n\nDate,Text,Amount\n2024-01-02,tea,3.20\n2024-01-03,bus,2.00\n2024-01-03,bus,2.00\n2024-01-04,tea,3.20\n": {"Date", "Text", "Amount"},
		"Exported by:,Ann\nname,city\nAda,Leeds\nBo,York\n":                                                                                                   {"name", "city"},
		"amount\n1,5\n2,5\n3,5\n": {"amount"},
	} {
		header, err := iteration.CSV[[]string](uploaded(t, content), "staff").Header(t.Context())
		must.OK(t, err)
		wantSame(t, header, want)
	}
}

func TestTheSeparatorIsNotChosenByWidthAlone(t *testing.T) {
	wantBadCSV[[]string](t, "a.png\t10,20,30\t40,50,60\nb.png\t11,21,31\t41,51,61\n", "set Separator", iteration.NoHeader())
	wantBadCSV[[]string](t, "1,5;2,5\n3,5;4,5\n", "set Separator", iteration.NoHeader())
	wantSame(t, readCSV[[]string](t, "Ada;Leeds;1,5\nBo;York;2,5\n", iteration.NoHeader()).values[1], []string{"Ada", "Leeds", "1,5"})
}

func TestAStrayQuoteNeverLetsHalfARecordThrough(t *testing.T) {
	type note struct{ Note, Name string }
	for _, broken := range []string{
		"\"Do not ship\nuntil the \"final\" check\",Ada",
		"\"Do \"not\" ship\nuntil later\",Ada",
		"\"Say \"no\", then\nwait\",Ada",
		"\"He said, \"no\" to\nme\",Ada",
		"\"A 5\" disk\nor two\",Ada",
	} {
		got := readCSV[note](t, "Note,Name\n"+broken+"\nfine,Bo\n\"also, fine\",Cy\n")
		wantSame(t, got.inOrder, []note{{"fine", "Bo"}, {"also, fine", "Cy"}})
		wantSame(t, got.problems, map[int64]string{2: "malformed"})
	}
}

func TestWhatAnExportGuardsAnImportRestores(t *testing.T) {
	type contact struct {
		Phone string
		Cost  float64 `csv:"Cost, net"`
	}
	got := readCSV[contact](t, "phone,\"Cost, net\"\n\"'+49 30 1234\",12.5\n'+49 30 1234,1\n\"''=1\",1\n")
	wantSame(t, got.inOrder, []contact{{"+49 30 1234", 12.5}, {"'+49 30 1234", 1}, {"'=1", 1}})
}

func TestFieldsOfAnEmbeddedPointerAreNotDropped(t *testing.T) {
	type address struct{ City string }
	wantBadCSV[struct {
		Name string
		*address
	}](t, "name,city\nAda,Leeds\n", "embedded pointer")
}

func TestFailedRowsOfALoopThatReadNoFileSaySo(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, rejectAll(iteration.Range(1, 2)))
	env.Drain()
	err := iteration.CSV[hire](uploaded(t, "id,name\n1,Ann\n"), "staff").WriteFailedRows(t.Context(), io.Discard, env.Client, id, "rows")
	if err == nil || errors.Is(err, checkpoint.ErrChanged) || !strings.Contains(err.Error(), "did not read its rows from a file") {
		t.Errorf("got %v", err)
	}
}

func rejectAll[T, C any](source iteration.Source[T, C]) func(context.Context, *bareJob) error {
	return func(ctx context.Context, job *bareJob) error {
		_, err := iteration.Each(ctx, job, "rows", source, func(context.Context, T) error { return iteration.Reject(errors.New("=no")) })
		return err
	}
}

func TestZstdWithAHugeWindowIsRefused(t *testing.T) {
	var file bytes.Buffer
	w, err := zstd.NewWriter(&file, zstd.WithEncoderConcurrency(1))
	must.OK(t, err)
	_, err = io.WriteString(w, "id,name\n1,Ann\n")
	must.OK(t, errors.Join(err, w.Flush(), w.Close()))
	withWindow := func(log2 byte) string { // the byte after the magic number and the flags
		return string(slices.Concat(file.Bytes()[:5], []byte{(log2 - 10) << 3}, file.Bytes()[6:]))
	}
	wantSame(t, len(readCSV[hire](t, withWindow(25)).values), 1)
	wantBadCSV[hire](t, withWindow(27), "window of more than 32 MiB")
}

func TestANoteBesideATableMakesNoTitlesOfItsRows(t *testing.T) {
	for _, c := range []struct {
		header int64
		rows   [][]any
	}{
		{1, [][]any{{"name"}, {"Ann Lee"}, {"Bo Ek"}, {"Cy Fox", "left"}, {"Di Go"}}},
		{1, [][]any{{"Full name"}, {"Ann Lee"}, {"Bo Ek"}, {"Di Go"}, {"Cy Fox", "left"}}},
		{2, [][]any{{"Staff"}, {"name", "id"}, {"Ann", "x", "", "", "ask", "Bo"}, {"Bo", 2}, {"Cy", 3}}},
		{2, [][]any{{"Staff"}, {"name", "id", "city"}}},
		{2, [][]any{{"Who", "", "Pay"}, {"name", "id", "salary", "bonus"}, {"Ann", "", 5}, {"Bo", "", 6}}},
	} {
		preview, err := iteration.Table[[]string](uploaded(t, staffSheet(t, c.rows)), "staff").Preview(t.Context(), 0)
		must.OK(t, err)
		if preview.HeaderRow != c.header {
			t.Errorf("%v: the header is row %d, want %d", c.rows, preview.HeaderRow, c.header)
		}
	}
}
