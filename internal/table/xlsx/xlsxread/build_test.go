package xlsxread

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
)

// parts are the files of a workbook, by name.
type parts map[string]string

const sheetPart = "xl/worksheets/sheet1.xml"

func relationshipsOf(kindsAndTargets ...string) string {
	xml := "<Relationships>"
	for pair := range slices.Chunk(kindsAndTargets, 2) {
		xml += fmt.Sprintf(`<Relationship Id="%s" Type="http://example.com/%s" Target="%[1]s"/>`, pair[1], pair[0])
	}
	return xml + "</Relationships>"
}

// withRows returns a workbook with one sheet. Style 1 is a date and 2 a duration.
func withRows(rows string) parts {
	return parts{
		"_rels/.rels":     relationshipsOf("officeDocument", "xl/workbook.xml"),
		"xl/workbook.xml": `<workbook><sheets><sheet name="Staff" r:id="worksheets/sheet1.xml"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": relationshipsOf("worksheet", "worksheets/sheet1.xml", "worksheet", "/other%20sheet.xml",
			"chartsheet", "chart.xml", "styles", "styles.xml", "sharedStrings", "../xl/strings.xml"),
		"xl/styles.xml":   `<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="46"/></cellXfs></styleSheet>`,
		"xl/strings.xml":  `<sst><si><t>Ada</t></si><si><r><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></si></sst>`,
		`Other Sheet.xml`: `<worksheet><sheetData><row><c><v>2</v></c></row></sheetData></worksheet>`,
		sheetPart:         "<worksheet><sheetData>" + rows + "</sheetData></worksheet>",
	}
}

func (p parts) with(name, content string) parts {
	p[name] = content
	return p
}

// withProperty adds an element to the workbook's main part.
func (p parts) withProperty(xml string) parts {
	return p.with("xl/workbook.xml", strings.Replace(p["xl/workbook.xml"], "<sheets>", xml+"<sheets>", 1))
}

func (p parts) zipped(method uint16) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(p)) {
		w, _ := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		_, _ = io.WriteString(w, p[name])
	}
	archive.Close()
	return file.Bytes()
}

func store(t testing.TB, file []byte) (checkpoint.Bucket, checkpoint.Object) {
	t.Helper()
	bucket, err := checkpoint.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	object, err := bucket.Write(t.Context(), "book.xlsx", bytes.NewReader(file), checkpoint.WriteOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return bucket, object
}

func open(t testing.TB, file []byte, limits Limits) (*Workbook, error) {
	t.Helper()
	bucket, object := store(t, file)
	book, err := Open(t.Context(), bucket, object, limits)
	if err == nil {
		t.Cleanup(book.Close)
	}
	return book, err
}

func mustOpen(t testing.TB, p parts) *Workbook {
	t.Helper()
	book, err := open(t, p.zipped(zip.Store), Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return book
}

func readAll(book *Workbook, sheet string, after int64) (all []Row, err error) {
	rows, err := book.Rows(sheet, after)
	for err == nil {
		var row Row
		row, err = rows.Next()
		if err == nil {
			all = append(all, Row{row.Number, slices.Clone(row.Cells)})
		}
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		err = nil
	}
	return all, err
}

func readFile(t testing.TB, file []byte, limits Limits) ([]Row, error) {
	t.Helper()
	book, err := open(t, file, limits)
	if err != nil {
		return nil, err
	}
	return readAll(book, "", 0)
}

var kindNames = [...]string{"empty", "text", "number", "bool", "date", "clock", "duration", "error", "uncalculated"}

func reference(row Row, cell Cell) string {
	letters := ""
	for n := cell.Column + 1; n > 0; n = (n - 1) / 26 {
		letters = string(rune('A'+(n-1)%26)) + letters
	}
	return fmt.Sprint(letters, row.Number)
}

// describe gives cells as in "A1 text Ada; B1 number 2".
func describe(rows []Row) string {
	var cells []string
	for _, row := range rows {
		for _, cell := range row.Cells {
			text := fmt.Sprint(reference(row, cell), " ", kindNames[cell.Kind], " ", cell)
			if cell.Rounded {
				text += " rounded"
			}
			if cell.Cut() {
				text += " cut"
			}
			cells = append(cells, text)
		}
	}
	return strings.Join(cells, "; ")
}

// manyRows returns rows of eight cells as Excel saves them.
func manyRows(n int) string {
	var xml strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&xml, `<row r="%[1]d" spans="1:8" x14ac:dyDescent="0.25"><c r="A%[1]d"><v>%[1]d</v></c><c r="B%[1]d" t="s"><v>0</v></c>`+
			`<c r="C%[1]d" t="s"><v>1</v></c><c r="D%[1]d" t="s"><v>0</v></c><c r="E%[1]d" s="1"><v>%[2]d</v></c><c r="F%[1]d"><v>%.17[3]g</v></c>`+
			`<c r="G%[1]d" t="b"><v>1</v></c><c r="H%[1]d"><v>%[4]d</v></c></row>`, i, 40000+i%5000, float64(i*7919%1000000)/100, i%97)
	}
	return xml.String()
}
