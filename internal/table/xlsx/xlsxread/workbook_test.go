package xlsxread

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/input"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if !input.Refused(err) || !strings.Contains(err.Error(), words) || errors.Is(err, io.EOF) {
		t.Errorf("got %v, want a refusal that says %q", err, words)
	}
}

func TestTheFirstVisibleWorksheetIsReadUnlessOneIsNamed(t *testing.T) {
	book := mustOpen(t, withRows(`<row><c><v>1</v></c></row>`).with("xl/workbook.xml", `<workbook><sheets>
		<sheet name="Chart" r:id="chart.xml"/>
		<sheet name="Lists" state="hidden" r:id="worksheets/sheet1.xml"/>
		<sheet name="R&amp;D" r:id="/other%20sheet.xml"/></sheets></workbook>`))
	if got, want := book.Sheets(), []Sheet{{"Lists", true}, {"R&D", false}}; !slices.Equal(got, want) {
		t.Errorf("the sheets are %v, want %v", got, want)
	}
	for name, want := range map[string]string{"": "A1 number 2", "lists": "A1 number 1"} {
		if rows, err := readAll(book, name, 0); describe(rows) != want || err != nil {
			t.Errorf("sheet %q reads as %q, %v", name, describe(rows), err)
		}
	}
	_, err := book.Rows("Staff", 0)
	wantRefusal(t, err, `no sheet named "Staff": it has ["Lists" "R&D"]`)
}

func TestRowsStartAfterAnyRow(t *testing.T) {
	book := mustOpen(t, withRows(`<row r="2"><c r="B2"><v>1</v></c><c/><c><v>2</v></c></row>
		<row><c r="XFD3"><v>3</v></c></row>
		<row r="4"/>
		<row r="5"><c t="str"><v><![CDATA[</row>]]></v></c></row>
		<row><c r="A8"><v>4</v></c></row>
		<row r="9"><c t="str"><v>row</v></c></row>
		<row><c><v>5</v></c></row>`))
	all, err := readAll(book, "", 0)
	const want = "B2 number 1; D2 number 2; XFD3 number 3; A5 text </row>; A8 number 4; A9 text row; A10 number 5"
	if describe(all) != want || err != nil {
		t.Fatalf("got %q, %v", describe(all), err)
	}
	for after := range int64(12) {
		rest := slices.DeleteFunc(slices.Clone(all), func(row Row) bool { return row.Number <= after })
		if rows, err := readAll(book, "", after); describe(rows) != describe(rest) || err != nil {
			t.Errorf("after row %d: got %q, %v", after, describe(rows), err)
		}
		if done, total := book.rows.Progress(); done != total || total == 0 {
			t.Errorf("the progress ends at %d of %d", done, total)
		}
	}
}

func TestDamagedSheetsAreRefused(t *testing.T) {
	const row = `<row><c><v>1</v></c></row>`
	for words, p := range map[string]parts{
		`row "1" is out of order`:   withRows(`<row r="2"/><row r="1"/>`),
		`row "2" is out of order`:   withRows(`<row r="2"/><row r="2"/>`),
		`row "3" is out of order`:   withRows(`<row r="2"><c r="A3"/></row>`),
		`cell "A1" is out of order`: withRows(`<row><c r="A1"/><c r="A1"/></row>`),
		"more than 16384 cells":     withRows(`<row><c r="XFE1"/></row>`),
		`shared string "2"`:         withRows(`<row><c t="s"><v>2</v></c></row>`),
		"has style 3":               withRows(`<row><c s="3"><v>2</v></c></row>`),
		"two values":                withRows(`<row><c><v>1</v><v>2</v></c></row>`),
		"<rows> stands among":       withRows("<rows>" + row + "</rows>"),
		"rows after the last":       withRows("</sheetData><sheetData>" + row),
		"<c> is not closed":         withRows(`<row><c><v>1</v></row>`),
		"not valid UTF-8":           withRows("<row><c t='str'><v>\xe9</v></c></row>"),
		`entity "&nbsp;"`:           withRows(`<row><c t="str"><v>&nbsp;</v></c></row>`),
		"nested more than":          withRows("<row><c>" + strings.Repeat("<a>", 100)),
		"the XML is cut short":      withRows("").with(sheetPart, "<worksheet><sheetData>"+row),
		"no table of cells":         withRows("").with(sheetPart, "<worksheet/>"),
		"a DTD":                     withRows("").with(sheetPart, `<!DOCTYPE a [<!ENTITY b "c">]><worksheet/>`),
		"in ISO-8859-1":             withRows("").with(sheetPart, `<?xml version="1.0" encoding="ISO-8859-1"?><worksheet/>`),
		"there twice":               withRows(row).with(strings.ToUpper(sheetPart), "<worksheet/>"),
	} {
		_, err := readFile(t, p.zipped(zip.Deflate), Limits{})
		wantRefusal(t, err, words)
	}
}

func TestAChangedByteIsRefusedOrHarmless(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		file := withRows(manyRows(5)).zipped(method)
		want, _ := readFile(t, file, Limits{})
		for range 300 {
			damaged := slices.Clone(file)
			at := random.IntN(len(file))
			damaged[at] ^= 1 << random.IntN(8)
			book, err := Open(t.Context(), memory{file: damaged}, checkpoint.Object{Size: int64(len(file))}, Limits{})
			var got []Row
			if err == nil {
				got, err = readAll(book, "", 0)
				book.Close()
			}
			if !input.Refused(err) && (err != nil || !reflect.DeepEqual(got, want)) {
				t.Fatalf("with byte %d changed: got %q, %v", at, describe(got), err)
			}
		}
	}
}

// memory is a bucket of one file, which can only be read.
type memory struct {
	checkpoint.Bucket
	file []byte
	wrap func(io.Reader) io.Reader
}

func (m memory) Read(_ context.Context, _ checkpoint.Object, offset int64) (io.ReadCloser, error) {
	var r io.Reader = bytes.NewReader(m.file[offset:])
	if m.wrap != nil {
		r = m.wrap(r)
	}
	return io.NopCloser(r), nil
}

func TestVerifyFindsDamageBeforeTheFirstRow(t *testing.T) {
	file := withRows(`<row><c><v>45000</v></c></row>`).zipped(zip.Store)
	book, err := open(t, bytes.Replace(file, []byte("45000"), []byte("95000"), 1), Limits{})
	if err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, book.Verify(""), "checksum")
	if err := mustOpen(t, withRows("")).Verify(""); err != nil {
		t.Error(err)
	}
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	compound := func(stream string) []byte {
		file := append([]byte(compoundSignature), make([]byte, 1020)...)
		file[30] = 9
		copy(file[640:], strings.Join(strings.Split(stream, ""), "\x00"))
		return file
	}
	whole := withRows("").zipped(zip.Deflate)
	for words, file := range map[string][]byte{
		"(.xls)":        compound("Workbook"),
		"encrypted":     compound("EncryptedPackage"),
		"(.xlsb)":       parts{"_rels/.rels": relationshipsOf("officeDocument", "xl/workbook.bin")}.zipped(zip.Deflate),
		"Word":          parts{"_rels/.rels": relationshipsOf("officeDocument", "word/document.xml")}.zipped(zip.Deflate),
		"(.ods)":        parts{"mimetype": "", "META-INF/manifest.xml": ""}.zipped(zip.Deflate),
		"Numbers":       parts{"Index/Document.iwa": ""}.zipped(zip.Deflate),
		"a zip archive": parts{"staff.csv": "a,b"}.zipped(zip.Deflate),
		"cut short":     whole[:len(whole)-30],
	} {
		_, err := open(t, file, Limits{})
		wantRefusal(t, err, words)
		if !Sniff(file) {
			t.Errorf("%s is not sniffed", words)
		}
	}
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	file := withRows(manyRows(100)).zipped(zip.Deflate)
	for words, limits := range map[string]Limits{
		"sheet1.xml unpacks to more than 1000": {Unpacked: 1000},
		"strings.xml unpacks to more than 50":  {SharedStrings: 50},
		"row 1 has more than 10 bytes":         {Row: 10},
	} {
		_, err := readFile(t, file, limits)
		wantRefusal(t, err, words)
	}

	// The sheet is last in the directory, where its size stands 22 bytes before its name.
	binary.LittleEndian.PutUint32(file[bytes.LastIndex(file, []byte(sheetPart))-22:], 900)
	rows, err := readFile(t, file, Limits{Unpacked: 1000})
	wantRefusal(t, err, "damaged")
	if len(rows) > 5 {
		t.Errorf("%d rows were read past the size that the sheet declares", len(rows))
	}

	_, err = readFile(t, withRows(strings.Repeat(" ", maxToken+1)).zipped(zip.Store), Limits{})
	wantRefusal(t, err, "longer than 4 MiB")

	crowded := withRows("")
	for i := range 80 {
		crowded[strings.Repeat("a", 60_000+i)] = ""
	}
	_, err = open(t, crowded.zipped(zip.Store), Limits{})
	wantRefusal(t, err, "list of files")
}

func TestTroubleWithTheStoreIsNoRefusal(t *testing.T) {
	file := withRows(manyRows(6000)).zipped(zip.Store)
	outage := errors.New("503")
	read := func(wrap func(io.Reader) io.Reader) error {
		book, err := Open(t.Context(), memory{file: file, wrap: wrap}, checkpoint.Object{Size: int64(len(file))}, Limits{})
		if err != nil {
			return err
		}
		defer book.Close()
		_, err = readAll(book, "", 0)
		return err
	}

	requests := 0
	err := read(func(r io.Reader) io.Reader {
		requests++
		return r
	})
	if err != nil || requests > 4 {
		t.Errorf("reading took %d requests: %v", requests, err)
	}
	for _, limit := range []int64{0, 2 * blockSize} {
		for cause, want := range map[error]error{outage: outage, io.EOF: io.ErrUnexpectedEOF, checkpoint.ErrChanged: checkpoint.ErrChanged} {
			err := read(func(r io.Reader) io.Reader { return io.MultiReader(io.LimitReader(r, limit), iotest.ErrReader(cause)) })
			if !errors.Is(err, want) || input.Refused(err) != errors.Is(cause, checkpoint.ErrChanged) {
				t.Errorf("%v after %d bytes gives %v", cause, limit, err)
			}
		}
	}
}

func TestACancelledReadIsNoRefusal(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	bucket, object := store(t, withRows(manyRows(1000)).zipped(zip.Deflate))
	book, err := Open(ctx, bucket, object, Limits{})
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	rows, err := book.Rows("", 0)
	cancel()
	for err == nil {
		_, err = rows.Next()
	}
	if !errors.Is(err, context.Canceled) || input.Refused(err) {
		t.Errorf("got %v", err)
	}
}

func TestASheetThatWasAddedToAnExportIsNoPartOfItsTable(t *testing.T) {
	const sheet = `<sheet name="%s" r:id="/other%%20sheet.xml"/>`
	for signed := 1; signed <= 2; signed++ {
		tabs := fmt.Sprintf(strings.Repeat(sheet, 3), "a", "b", "c")
		book := withRows("").with("xl/workbook.xml", "<workbook><sheets>"+tabs+"</sheets></workbook>")
		rows, err := readAll(mustOpen(t, book.withProperty(`<fileVersion appName="`+Signature(signed)+`"/>`)), "", 0)
		if len(rows) != signed || err != nil {
			t.Errorf("a table of %d sheets reads as %q, %v", signed, describe(rows), err)
		}
	}
}
