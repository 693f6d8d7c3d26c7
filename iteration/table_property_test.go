package iteration_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// generatedHires returns a header and rows in one country's spelling, and what each row means. In many
// files every date, or every salary, has two readings.
func generatedHires(random *rand.Rand) (rows [][]any, meant []hire) {
	layout := oneOf(random, "02/01/2006", "01/02/2006", "2.1.2006", "02/01/06", "06/01/02", time.DateOnly)
	group, mark := ",", "."
	if random.IntN(2) == 0 {
		group, mark = mark, group
	}
	days, centsOneIn := oneOf(random, 12, 13, 28), oneOf(random, 1, 10, 1000)
	rows = [][]any{{"id", "name", "hired_on", "salary"}}
	for id := range oneOf(random, 2, 5, 40) {
		h := hire{id, oneOf(random, "Ann", "Lee, Bo", "Cy\nDee"), time.Date(2020+random.IntN(9), time.Month(1+random.IntN(12)), 1+random.IntN(days), 0, 0, 0, 0, time.UTC), 0}
		thousands, rest := 1+random.IntN(99), random.IntN(1000)
		salary := fmt.Sprintf("%d%s%03d", thousands, group, rest)
		h.Salary = float64(thousands*1000 + rest)
		if random.IntN(centsOneIn) == 0 {
			salary, h.Salary = salary+mark+"50", h.Salary+0.5
		}
		rows = append(rows, []any{h.ID, h.Name, h.HiredOn.Format(layout), salary})
		meant = append(meant, h)
	}
	return rows, meant
}

func TestSpoilingOneCellMisreadsNoOtherRow(t *testing.T) {
	const placeholder = "SPOILED"
	spoilers := []string{"48,00", "48.00", "1.000.000", "13/01/2024", "01/13/2024", "24/01/51", "99/01/02", "€5", "", "x", "name", `"`, `"x`, `x"`, `"a"b`, "a;b", "a\tb", "a\nb"}
	bucket := checkpoint.Dir(t.TempDir())
	imported := 0
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 1))
		rows, meant := generatedHires(random)
		spoiled, column, spoiler := random.IntN(len(meant)), 1+random.IntN(3), oneOf(random, spoilers...)
		rows[1+spoiled][column] = spoiler
		content := staffSheet(t, rows)
		if seed%4 > 0 {
			rows[1+spoiled][column] = placeholder // so that it is not quoted
			content = strings.Replace(csvOf(t, oneOf(random, ',', ';', '\t'), rows), placeholder, spoiler, 1)
		}
		got, err := scanFile(t, iteration.Table[hire](upload(t, bucket, "staff", content), "staff", iteration.EarliestYear(1950)), nil)
		must.OK(t, err)
		for _, h := range got.inOrder {
			if h.ID != spoiled && (h.ID >= len(meant) || h != meant[h.ID]) {
				t.Fatalf("seed %d: got %v from\n%s", seed, h, content)
			}
		}
		if len(got.cursors) < len(meant) {
			t.Fatalf("seed %d: %d of %d rows came out of\n%s", seed, len(got.cursors), len(meant), content)
		}
		imported += len(got.inOrder)
	}
	if imported < 1000 {
		t.Errorf("only %d rows were imported, which proves little", imported)
	}
}

// generatedPage returns titles and then one or two tables, and which of its rows are data.
func generatedPage(random *rand.Rand) (rows [][]any, isData map[int64]bool) {
	isData = map[int64]bool{}
	for range random.IntN(3) {
		rows = append(rows, oneOf(random, []any{"Staff list"}, []any{"Exported by:", "Ann"}, []any{"Staff", " March", " all sites"}, []any{"# page 1"}, []any{}))
	}
	for table := range 1 + random.IntN(2) {
		width, numeric := 2+random.IntN(5), random.IntN(2) == 0
		if table == 0 || random.IntN(2) == 0 {
			rows = append(rows, make([][]any, random.IntN(2))...) // perhaps a blank row
			rows = append(rows, oneOf(random, []any{"name", "id", "city", "team", "desk", "site"}, []any{"who", "code", "from", "to", "by", "class"})[:width])
		}
		for range 3 + random.IntN(6) {
			row := []any{"Ada", "Leeds", "north", "blue", "tea", "oak"}[:width]
			if numeric {
				row[1] = random.IntN(1000)
			}
			rows = append(rows, row)
			isData[int64(len(rows))] = true
		}
	}
	return rows, isData
}

func TestEveryRowIsImportedReportedOrATitleAndNoDataIsATitle(t *testing.T) {
	bucket := checkpoint.Dir(t.TempDir())
	read := 0
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 2))
		rows, isData := generatedPage(random)
		upload(t, bucket, "staff", inBothFormats(t, rows)[oneOf(random, "csv", "csv", "xlsx")])
		preview := iteration.Table[[]string](bucket, "staff").Preview
		if seed%2 == 0 {
			preview = iteration.Table[struct{ ID, Name string }](bucket, "staff").Preview
		}
		got, err := preview(t.Context(), len(rows))
		if errors.Is(err, iteration.ErrBadFile) && strings.Contains(err.Error(), "set HeaderRow") {
			continue
		}
		must.OK(t, err)
		read++
		times := map[int64]int{got.HeaderRow: 1}
		for _, row := range slices.Concat(got.Titles, got.Rows) {
			times[row.Row]++
		}
		for i, row := range rows {
			number := int64(i + 1)
			if times[number] != min(len(row), 1) || isData[number] && number <= got.HeaderRow {
				t.Fatalf("seed %d: row %d is lost under the header in row %d of\n%s", seed, number, got.HeaderRow, csvOf(t, ',', rows))
			}
		}
	}
	if read < 300 {
		t.Errorf("only %d files were read, which proves little", read)
	}
}

func generatedText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(5) {
		text.WriteString(oneOf(random, "'", "'", `"`, "=", "+", "-", "@", "＝", ",", ";", "|", "\t", "\r", "\n", " ", "\\", "1", "ID", "sep=", "\uFEFF", "e\u0301", "山", "_x000D_", "<"))
	}
	return text.String()
}

func TestExportedTextAndFailedRowsImportUnchanged(t *testing.T) {
	type row struct {
		First string `csv:"=first,verbatim"`
		N     int
		Last  string `csv:"Last, net,verbatim"`
	}
	for seed, name := range []string{"out.csv", "out.tsv", "out.csv.gz", "out.xlsx"} {
		random := rand.New(rand.NewPCG(uint64(seed), 3))
		want := make([]row, 500)
		for n := range want {
			want[n] = row{generatedText(random), n, generatedText(random)}
		}
		bucket := checkpoint.Dir(t.TempDir())
		rows := iteration.Table[row](bucket, name)
		env := testutil.New(t)
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			_, err := iteration.Export(ctx, job, "export", iteration.Slice(want), iteration.Destination{Bucket: bucket, Name: name},
				func(_ context.Context, r row, out *iteration.Output[row]) error { return out.Write(r) })
			if err != nil {
				return err
			}
			return rejectAll(rows)(ctx, job)
		})
		env.Drain()
		exported, err := scanFile(t, rows, nil)
		must.OK(t, err)
		for _, got := range []outcome[row]{exported, readTable[row](t, failedRowsOf(t, env, id, rows))} {
			for n, r := range want {
				if got.values[int64(n+2)] != r {
					t.Fatalf("%s: %q came back as %q, with problems %v", name, fmt.Sprint(r), fmt.Sprint(got.values[int64(n+2)]), got.problems)
				}
			}
		}
	}
}
