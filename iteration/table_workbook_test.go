package iteration_test

import (
	"archive/zip"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// A rawCell is what follows "<c" in a sheet. Style 1 is a date, 2 elapsed time, and 3 a postal code.
type rawCell string

func dayCell(serial float64) rawCell { return rawCell(fmt.Sprintf(` s="1"><v>%v</v>`, serial)) }

type tab struct {
	attributes string
	rows       [][]any
}

// workbookOf writes an .xlsx file by hand, and leaves it uncompressed.
func workbookOf(t *testing.T, tabs ...tab) string {
	t.Helper()
	const relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	var file strings.Builder
	archive := zip.NewWriter(&file)
	add := func(name, content string) {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		must.OK(t, err)
		_, err = io.WriteString(w, content)
		must.OK(t, err)
	}
	link := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="%s/%s" Target="%s"/>`, id, relationships, kind, target)
	}
	sheets, links := "", link("styles", "styles", "styles.xml")
	for i, tab := range tabs {
		name := fmt.Sprintf("sheet%d.xml", i+1)
		sheets += fmt.Sprintf(`<sheet %s sheetId="%d" r:id="%s"/>`, tab.attributes, i+1, name)
		links += link(name, "worksheet", name)
		add("xl/"+name, sheetXML(tab.rows))
	}
	add("_rels/.rels", "<Relationships>"+link("book", "officeDocument", "xl/workbook.xml")+"</Relationships>")
	add("xl/workbook.xml", `<workbook xmlns:r="`+relationships+`"><sheets>`+sheets+"</sheets></workbook>")
	add("xl/_rels/workbook.xml.rels", "<Relationships>"+links+"</Relationships>")
	add("xl/styles.xml", `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts>`+
		`<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="46"/><xf numFmtId="164"/></cellXfs></styleSheet>`)
	must.OK(t, archive.Close())
	return file.String()
}

func sheetXML(rows [][]any) string {
	var xml strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&xml, `<row r="%d">`, i+1)
		for _, cell := range row {
			switch cell := cell.(type) {
			case rawCell:
				fmt.Fprintf(&xml, "<c%s</c>", cell)
			case string:
				fmt.Fprintf(&xml, `<c t="inlineStr"><is><t xml:space="preserve">%s</t></is></c>`, html.EscapeString(cell))
			default:
				fmt.Fprintf(&xml, "<c><v>%v</v></c>", cell)
			}
		}
		xml.WriteString("</row>")
	}
	return "<worksheet><sheetData>" + xml.String() + "</sheetData></worksheet>"
}

func staffSheet(t *testing.T, rows [][]any) string {
	t.Helper()
	return workbookOf(t, tab{`name="Staff"`, rows})
}

func csvOf(t *testing.T, separator rune, rows [][]any) string {
	t.Helper()
	var text strings.Builder
	w := csv.NewWriter(&text)
	w.Comma = separator
	for _, row := range rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, fmt.Sprint(cell))
		}
		must.OK(t, w.Write(cells))
	}
	w.Flush()
	return text.String()
}

func inBothFormats(t *testing.T, rows [][]any) map[string]string {
	t.Helper()
	return map[string]string{"csv": csvOf(t, ',', rows), "xlsx": staffSheet(t, rows)}
}

func readTable[T any](t *testing.T, content string, options ...iteration.FileOption) outcome[T] {
	t.Helper()
	got, err := scanFile(t, iteration.Table[T](uploaded(t, content), "staff", options...), nil)
	must.OK(t, err)
	return got
}

// wantCell reads one cell into a field, and expects its value or the code of its problem.
func wantCell[T any](t *testing.T, cell any, want string, options ...iteration.FileOption) {
	t.Helper()
	read := readTable[struct{ V T }](t, staffSheet(t, [][]any{{"v"}, {cell}}), options...)
	got := fmt.Sprint(read.values[2].V)
	if code, failed := read.problems[2]; failed {
		got = code
	}
	if got != want {
		t.Errorf("%v as %T: got %s, want %s", cell, *new(T), got, want)
	}
}

func TestTypedCellsReachTheirFieldsExactlyOrAreReported(t *testing.T) {
	const (
		sum      = rawCell("><f>0.1+0.2</f><v>0.30000000000000004</v>")
		long     = rawCell("><v>1.23456789012346E+17</v>")
		truth    = rawCell(` t="b"><v>1</v>`)
		broken   = rawCell(` t="e"><f>1/0</f><v>#DIV/0!</v>`)
		pending  = rawCell("><f>A1</f>")
		duration = rawCell(` s="2"><v>1.5</v>`)
	)
	german := iteration.Locale("de") // under which the text 1.234 is 1234
	wantCell[float64](t, sum, "0.3")
	wantCell[string](t, sum, "0.3")
	wantCell[float64](t, 1.234, "1.234", german)
	wantCell[float32](t, 1.234, "1.234", german)
	wantCell[float64](t, "1.234", "1234", german)
	wantCell[float64](t, "1.234", "ambiguous_number")
	wantCell[float64](t, "0.3333333333333333", "0.3333333333333333", german) // as an export writes it
	wantCell[int](t, 1.234, "invalid_number.fraction", german)
	wantCell[int8](t, 128, "invalid_number.range")
	wantCell[uint](t, -1, "invalid_number.range")
	wantCell[sql.Null[uint]](t, 7, "{7 true}")
	wantCell[int64](t, 999_999_999_999_999, "999999999999999")
	wantCell[int64](t, long, "invalid_number.lost_digits")
	wantCell[string](t, long, "invalid_number.lost_digits")
	wantCell[float64](t, long, "1.23456789012346e+17")
	wantCell[bool](t, truth, "true")
	wantCell[bool](t, 2, "invalid_boolean")
	wantCell[int](t, truth, "invalid_number")
	wantCell[string](t, broken, "formula.error")
	wantCell[*int](t, pending, "formula.no_value")
	wantCell[time.Duration](t, duration, "36h0m0s")
	wantCell[time.Time](t, duration, "invalid_date")
	wantCell[time.Time](t, dayCell(45355), "2024-03-04 00:00:00 +0000 UTC", iteration.Locale("en-US"))
	wantCell[time.Time](t, 45355, "invalid_date.day_number")
	wantCell[string](t, dayCell(45355), "2024-03-04")
	wantCell[int](t, dayCell(45355), "invalid_number")

	newYork, err := time.LoadLocation("America/New_York")
	must.OK(t, err)
	wantCell[time.Time](t, dayCell(45355.5), "2024-03-04 12:00:00 -0500 EST", iteration.TimeZone(newYork))
	wantCell[time.Time](t, dayCell(45361.1), "invalid_date.skipped_time", iteration.TimeZone(newYork))

	cells := readTable[[]string](t, staffSheet(t, [][]any{{"a", "b"}, {sum, " x "}, {broken}, {1, long}, {truth}}))
	wantSame(t, cells.inOrder, [][]string{{"0.3", " x "}, {"TRUE", ""}})
	wantSame(t, cells.problems, map[int64]string{3: "formula.error", 4: "invalid_number.lost_digits"})
}

func TestNoRowOfDataIsTakenForTheHeader(t *testing.T) {
	notes := [][]any{{"name"}, {"Ann Lee"}, {"Bo Ek"}, {"Cy Fox", "left"}, {"Di Go"}}
	wantSame(t, len(readTable[[]string](t, staffSheet(t, notes)).values), 4)
	wantSame(t, len(readTable[[]string](t, staffSheet(t, notes[:4])).values), 3)

	type roles struct {
		Name            string
		Manager, Active string `csv:",optional"`
	}
	for _, rows := range [][][]any{
		{{"Vorname", "Gehalt", "Rolle"}, {"Bo", 200, "Manager"}, {"Cy", 300, "Dev"}},
		{{"Vorname", "Gehalt", "Rolle"}, {"Cy", 300, "Dev"}, {"Di", 300, "Dev"}, {"Bo", 200, "Manager"}},
		{{"name", "role", "status", "pay"}, {"Ann", "Manager", "Active", 5}},
	} {
		for _, content := range inBothFormats(t, rows) {
			got, err := iteration.Table[roles](uploaded(t, content), "staff").Preview(t.Context(), 0)
			must.OK(t, err)
			wantSame(t, got.HeaderRow, 1)
		}
	}
}

func TestARepeatedHeaderIsReportedWhateverItsCells(t *testing.T) {
	for _, content := range inBothFormats(t, [][]any{{"name", " city", 2024}, {"Ann", "Leeds", 1}, {"name", " city", 2024}}) {
		wantSame(t, readTable[[]string](t, content).problems, map[int64]string{3: "repeated_header"})
	}
}

func TestWithoutAHeaderAColumnMayBeFilledLate(t *testing.T) {
	rows := append(slices.Repeat([][]any{{1, "Ann"}}, 250), []any{2, "Bo", "", 5})
	wantSame(t, readTable[hire](t, staffSheet(t, rows), iteration.NoHeader()).values[251].Salary, 5)
}

func TestAPostalCodeKeepsTheZerosThatItsFormatShows(t *testing.T) {
	const code = rawCell(` s="3"><v>1234</v>`)
	type address struct {
		Text    string
		Count   uint
		Decimal string `csv:",number"`
	}
	content := staffSheet(t, [][]any{{"text", "count", "decimal"}, {code, code, code}})
	wantSame(t, readTable[address](t, content).inOrder, []address{{"01234", 1234, "1234"}})

	rows := iteration.Table[address](uploaded(t, content), "staff")
	env := testutil.New(t)
	id := submit(t, env, rejectAll(rows))
	env.Drain()
	wantSame(t, readTable[address](t, failedRowsOf(t, env, id, rows)).values[2].Text, "01234")
}

func TestWithoutAHeaderALastColumnThatIsFilledLateIsNotLost(t *testing.T) {
	content := staffSheet(t, append(slices.Repeat([][]any{{1}}, 250), []any{2, "late"}))
	type note struct {
		ID   int
		Note string
	}
	wantSame(t, readTable[note](t, content, iteration.NoHeader()).values[251], note{2, "late"})
	type strict struct {
		ID   int
		Note string `csv:",maybemissing,nonempty"`
	}
	wantSame(t, readTable[strict](t, content, iteration.NoHeader()).problems, map[int64]string{251: "ragged"})
}

func TestWorkbookResumesAtEveryRow(t *testing.T) {
	bucket := uploaded(t, staffSheet(t, [][]any{
		{"Staff"}, {}, {"ID", "Name", "Hired On", "Salary"}, {1, "Ann", dayCell(45355), "2,5"}, {" "}, {"x", "Bo", "", "3,5"}, {3, "Zoë", "", "4,5"}, {4, "Di", "", "1,234"},
	}))
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var got []hire
		env.EveryBoundary(func() { got = nil }, handle(env, importInto(&got, iteration.Table[hire](bucket, "staff"))), func(id string) {
			env.Expect(id, worker.Completed, 3, 1)
			wantReport(t, env, id, "6 ID invalid_number")
			wantSame(t, got, []hire{{1, "Ann", time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC), 2.5}, {ID: 3, Name: "Zoë", Salary: 4.5}, {ID: 4, Name: "Di", Salary: 1.234}})
		})
	})
}

func TestWorkbookIsPinnedToItsVersionAndSheet(t *testing.T) {
	sheet := func(attributes, name string) tab {
		return tab{attributes, [][]any{{"id", "name"}, {1, name}, {2, name}}}
	}
	content := workbookOf(t, sheet(`name="Old" state="hidden"`, "Ann"), sheet(`name="Staff"`, "Bo"))
	wantSame(t, readTable[hire](t, content, iteration.Sheet("old")).values[2].Name, "Ann")
	bucket := uploaded(t, content)
	first, err := scanFile(t, iteration.Table[hire](bucket, "staff"), nil)
	must.OK(t, err)
	wantSame(t, first.values[2].Name, "Bo")

	_, err = scanFile(t, iteration.Table[hire](bucket, "staff", iteration.Sheet("Old")), &first.cursors[0])
	wantBadFile(t, err, `began with the sheet "Staff"`)
	_, err = scanFile(t, iteration.CSV[hire](bucket, "staff"), nil)
	wantBadFile(t, err, "an Excel workbook")
	_, err = scanFile(t, iteration.Table[hire](upload(t, bucket, "staff", "id,name\n1,Cy\n"), "staff"), &first.cursors[0])
	if !errors.Is(err, checkpoint.ErrChanged) {
		t.Errorf("with the file replaced: got %v", err)
	}
}

func TestDamageAtTheEndOfAWorkbookFailsItBeforeItsFirstRow(t *testing.T) {
	rows := [][]any{{"id", "name"}}
	for n := range 1200 {
		rows = append(rows, []any{n, strings.Repeat("x", 2000)})
	}
	content := strings.Replace(staffSheet(t, rows), "<v>1199</v>", "<v>9199</v>", 1)
	got, err := scanFile(t, iteration.Table[hire](uploaded(t, content), "staff"), nil)
	wantBadFile(t, err, "damaged")
	wantSame(t, len(got.cursors), 0)
}

func TestAStoreThatFailsAtAnyReadOfAWorkbookIsRetried(t *testing.T) {
	rows := [][]any{{"id", "name", "salary"}}
	for n := range 1200 {
		rows = append(rows, []any{n, strings.Repeat("x", 2000), fmt.Sprint(n, ",5")})
	}
	stored := uploaded(t, staffSheet(t, rows))
	outage := errors.New("connection reset")
	for failing := int64(1); ; failing++ {
		var reads atomic.Int64
		bucket := tappedBucket{stored, func(_ int64, body io.Reader) io.Reader {
			if reads.Add(1) == failing {
				return iotest.ErrReader(outage)
			}
			return body
		}}
		got, err := scanFile(t, iteration.Table[hire](bucket, "staff"), nil)
		if err == nil && len(got.values) != 1200 || err != nil && (!errors.Is(err, outage) || errors.Is(err, iteration.ErrBadFile)) {
			t.Fatalf("with read %d failing: %d rows, error %v", failing, len(got.values), err)
		}
		if reads.Load() < failing {
			break
		}
	}
}

func TestFailedRowsOfAWorkbookAreAWorkbookThatImportsAgain(t *testing.T) {
	options := fileOptions{iteration.Sheet("Staff"), iteration.HeaderRow(2)}
	rows := iteration.Table[hire](uploaded(t, staffSheet(t, [][]any{
		{"Staff"}, {"id", "name", "hired_on", "salary"}, {1, "=Ann", dayCell(45355.5), 1.234}, {2, "'Bo", "13/04/2024"}, {3, "Cy", "03/04/2024"},
		{rawCell(` t="e"><v>#REF!</v>`), "Di", "14/04/2024"}, {5, "Ed", "15/04/2024"},
	})), "staff", options...)
	want, err := scanFile(t, rows, nil)
	must.OK(t, err)
	env := testutil.New(t)
	id := submit(t, env, rejectAll(rows))
	env.Drain()

	failed := failedRowsOf(t, env, id, rows)
	got := readTable[hire](t, failed, options...)
	wantSame(t, failed[:2], "PK")
	wantSame(t, len(got.inOrder), 4)
	wantSame(t, got.inOrder, want.inOrder)
	wantSame(t, got.problems, map[int64]string{5: "formula.error"})
}

// TestPublicWorkbooks reads the test files of github.com/tafia/calamine.
func TestPublicWorkbooks(t *testing.T) {
	const dir = "../../shared/data/workbooks"
	paths, _ := filepath.Glob(dir + "/*.json")
	if len(paths) == 0 {
		t.Skip("the workbooks are not in ../shared/data")
	}
	for _, path := range paths {
		var want struct{ Cells map[string]any }
		listed, err := os.ReadFile(path)
		must.OK(t, errors.Join(err, json.Unmarshal(listed, &want)))
		name := strings.TrimSuffix(filepath.Base(path), "json") + "xlsx"
		got, err := iteration.Table[[]string](checkpoint.Dir(dir), name, iteration.NoHeader()).Preview(t.Context(), iteration.MaxPreviewRows)
		if len(want.Cells) == 0 {
			wantBadFile(t, err, "is empty")
			continue
		}
		must.OK(t, err)
		cells := map[string]string{}
		for _, row := range got.Rows {
			for column, text := range row.Cells[:min(len(row.Cells), 26)] {
				cells[fmt.Sprintf("%c%d", 'A'+column, row.Row)] = text
			}
		}
		for at, value := range want.Cells {
			if text, ok := value.(string); ok && strings.TrimSpace(text) != "" && cells[at] != text || !ok && cells[at] == "" {
				t.Errorf("%s %s: got %q, want %v", name, at, cells[at], value)
			}
		}
	}
}
