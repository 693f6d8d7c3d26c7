// Package xlsxread streams the rows of an Excel workbook from a bucket.
//
// Memory holds the shared strings, one row and a few buffers. A fault in the
// file is an error from [input.Refuse]; any other error is the store's, and is
// worth a retry.
package xlsxread

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/input"
)

// Baton signs a workbook with the number of sheets that its table takes, since
// a program that adds a sheet of its own may keep the signature.
const (
	signature     = "Baton"
	longSignature = signature + ", %d sheets"
)

// Signature returns the application's name for a workbook whose sheets are one table.
func Signature(sheets int) string {
	if sheets == 1 {
		return signature
	}
	return fmt.Sprintf(longSignature, sheets)
}

// signedSheets returns how many sheets the first table takes.
func (w *Workbook) signedSheets() (n int) {
	if _, err := fmt.Sscanf(w.application, longSignature, &n); err != nil {
		return 1
	}
	return min(max(n, 1), len(w.sheets))
}

const maxSheets = 10_000

// Limits bound the work that a file can cause. Zero means the default.
type Limits struct {
	Unpacked      int64 // bytes of XML in the sheet; 4 GiB
	SharedStrings int64 // bytes of XML in the shared strings, which are kept in memory; 256 MiB
	Row           int   // bytes of text in one row; 1 MiB
}

// A Workbook is one version of a stored .xlsx file. It is not safe for
// concurrent use.
type Workbook struct {
	archive *archive
	limits  Limits
	related []relationship

	sheets       []worksheet
	application  string
	date1904     bool
	recalculates bool // the program that wrote it left its formulas to the next one

	values *values // read for the first Rows
	rows   *Rows
}

// A Sheet is one tab of a workbook.
type Sheet struct {
	Name   string
	Hidden bool
}

type worksheet struct {
	Sheet
	part string
}

// Open reads the list of a workbook's sheets. The context covers every later
// read too. The caller closes the Workbook.
func Open(ctx context.Context, bucket checkpoint.Bucket, object checkpoint.Object, limits Limits) (*Workbook, error) {
	if limits.Unpacked < 0 || limits.Row < 0 || limits.SharedStrings < 0 {
		return nil, input.Refuse("a limit on the size of a workbook is negative")
	}
	w := &Workbook{limits: Limits{
		Unpacked:      cmp.Or(limits.Unpacked, 4<<30),
		SharedStrings: min(cmp.Or(limits.SharedStrings, 256<<20), math.MaxInt32),
		Row:           cmp.Or(limits.Row, 1<<20),
	}}
	stored := &storedFile{ctx: ctx, bucket: bucket, object: object}
	if err := w.open(stored); err != nil {
		stored.close()
		return nil, err
	}
	return w, nil
}

func (w *Workbook) open(stored *storedFile) (err error) {
	if kind := compoundKind(stored); kind != "" && stored.err == nil {
		return refuseKind(kind)
	}
	w.archive, err = openArchive(stored)
	if err != nil {
		return err
	}
	var top []relationship
	if w.archive.has("_rels/.rels") {
		top, err = w.archive.relationships("")
		if err != nil {
			return err
		}
	}
	main := partOfKind(top, "officeDocument")
	if kind := w.archive.foreignKind(main); kind != "" {
		return refuseKind(kind)
	}
	w.related, err = w.archive.relationships(main)
	if err != nil {
		return err
	}
	return w.archive.scan(main, indexLimit, w.readProperty)
}

func (w *Workbook) readProperty(s *scanner) {
	switch string(s.name()) {
	case "fileVersion":
		w.application = string(s.attr("appName"))
	case "workbookPr":
		w.date1904 = w.date1904 || isTrue(s.attr("date1904"))
	case "calcPr":
		w.recalculates = isTrue(s.attr("fullCalcOnLoad"))
	case "sheets":
		w.readSheets(s)
		return
	}
	s.skip()
}

func (w *Workbook) readSheets(s *scanner) {
	if w.sheets != nil {
		s.failf("the sheets are listed twice")
	}
	w.sheets = []worksheet{}
	byID := map[string]relationship{}
	for _, r := range w.related {
		byID[r.id] = r
	}
	for s.child() {
		state := string(s.attr("state"))
		sheet := Sheet{
			Name:   input.Excerpt(string(decodeEscapes(slices.Clone(s.attr("name"))))),
			Hidden: state == "hidden" || state == "veryHidden",
		}
		// A sheet whose part is not known stays in the list, or the next would be read in its place.
		related, known := byID[string(s.prefixedAttr("id"))]
		if related.kind == "worksheet" || !known {
			w.sheets = append(w.sheets, worksheet{sheet, cmp.Or(related.part, "the sheet "+sheet.Name)})
		}
		if len(w.sheets) > maxSheets {
			s.fail(input.Refuse("the workbook has more than %d sheets: %s", maxSheets, copySheet))
		}
		s.skip()
	}
}

// Close releases the Workbook and its Rows.
func (w *Workbook) Close() {
	w.endRows()
	w.archive.stored.close()
}

func (w *Workbook) endRows() {
	if w.rows != nil {
		w.rows.close()
		w.rows = nil
	}
}

// Sheets lists the worksheets in the order of their tabs. Charts are left out.
func (w *Workbook) Sheets() []Sheet {
	sheets := make([]Sheet, len(w.sheets))
	for i, sheet := range w.sheets {
		sheets[i] = sheet.Sheet
	}
	return sheets
}

// table returns the sheets that are read for a name, and their unpacked size.
func (w *Workbook) table(name string) (sheets []worksheet, size int64, err error) {
	at := slices.IndexFunc(w.sheets, func(s worksheet) bool {
		return name == "" && !s.Hidden || name != "" && strings.EqualFold(s.Name, name)
	})
	switch {
	case at < 0:
		return nil, 0, w.noSuchSheet(name)
	case name == "" && at == 0:
		sheets = w.sheets[:w.signedSheets()]
	default:
		sheets = w.sheets[at : at+1]
	}
	limit := sizeLimit{w.limits.Unpacked, "split it, save it as CSV, or raise MaxUnpackedSize"}
	for _, sheet := range sheets {
		file, err := w.archive.find(sheet.part, limit)
		if err != nil {
			return nil, 0, err
		}
		if int64(file.UncompressedSize64) > limit.bytes-size {
			return nil, 0, limit.refuse("the table")
		}
		size += int64(file.UncompressedSize64)
	}
	return sheets, size, nil
}

func (w *Workbook) noSuchSheet(name string) error {
	var names []string
	for _, sheet := range w.sheets {
		names = append(names, sheet.Name)
	}
	list := input.Excerpt(fmt.Sprintf("%q", names))
	if name == "" {
		return input.Refuse("the workbook has no visible worksheet: unhide or name one of %s", list)
	}
	return input.Refuse("the workbook has no sheet named %q: it has %s", name, list)
}

// Verify checks a sheet against its checksum, which [Rows.Next] can do only
// after it has given every row. It ends the Workbook's Rows.
func (w *Workbook) Verify(name string) error {
	w.endRows()
	sheets, _, err := w.table(name)
	if err != nil {
		return err
	}
	for _, sheet := range sheets {
		body, err := w.archive.parts[sheet.part].Open()
		if err == nil {
			_, err = io.Copy(io.Discard, w.archive.cancellable(body))
			body.Close()
		}
		if err != nil {
			return w.archive.explain(sheet.part, err)
		}
	}
	return nil
}
