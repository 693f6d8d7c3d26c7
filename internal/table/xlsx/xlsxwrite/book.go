// Package xlsxwrite writes Excel workbooks as a stream.
//
// Text is kept in its cells, not in a shared table, and the parts that list the
// sheets come last. So a [Position] is all it takes to carry on with a workbook
// that another process began. [Cells] encodes rows, a [Book] spreads them over
// sheets, and a [Writer] does both for an io.Writer.
package xlsxwrite

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/internal/table/xlsx/xlsxread"
)

const (
	declaration      = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	schemas          = "http://schemas.openxmlformats.org/"
	mainNamespace    = schemas + "spreadsheetml/2006/main"
	relatedNamespace = schemas + "officeDocument/2006/relationships"

	sheetEnd     = "</sheetData></worksheet>"
	maxSheetName = 31
)

// A Book is the layout of a workbook that holds one table.
type Book struct {
	name string
	head []byte // of each sheet, up to its first row of data

	headerRows int
	maxRows    int
	maxSize    int64
}

// A Position is how full the current sheet is. The zero value is a new workbook's.
type Position struct {
	Rows int   `json:"rows"`
	Size int64 `json:"size"`
}

// A Zip takes the sheets of a Book, each as an entry. It names and ends them as
// the Book says, and after the last it adds the Book's Index.
type Zip interface {
	Append(p []byte)
	NextEntry()
}

// NewBook returns the layout for a sheet of some name, under a header if there is one.
func NewBook(name string, header []string) (*Book, error) {
	if units(name) > maxSheetName || strings.ContainsAny(name, `[]:*?/\`) || strings.ContainsFunc(name, unicode.IsControl) ||
		strings.Trim(name, "'") != name || !utf8.ValidString(name) || strings.EqualFold(name, "History") {
		return nil, fmt.Errorf(`a sheet cannot be named %q: use at most %d characters, without []:*?/\ or an apostrophe at either end, and not "History"`, name, maxSheetName)
	}
	b := &Book{
		name:    name,
		head:    []byte(declaration + `<worksheet xmlns="` + mainNamespace + `">`),
		maxRows: 1_048_576,
		// Excel opens an entry over 4 GiB only if its zip header says ZIP64, and the header is
		// uploaded before the size is known.
		maxSize: math.MaxUint32 - 1<<20,
	}
	if len(header) > 0 {
		b.head = append(b.head, `<sheetViews><sheetView workbookViewId="0">`+
			`<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>`...)
	}
	// A date that is wider than its column shows as ####.
	b.head = append(b.head, `<sheetFormatPr defaultColWidth="23" defaultRowHeight="15"/><sheetData>`...)
	if len(header) == 0 {
		return b, nil
	}
	head, err := Cells{}.appendTexts(b.head, header, headerStyle)
	if err != nil {
		return nil, fmt.Errorf("the header: %w", err)
	}
	b.head, b.headerRows = head, 1
	return b, nil
}

// Append adds rows from [Cells], and begins a further sheet whenever one is full.
// A new workbook needs one call even if it has no rows.
func (b *Book) Append(zip Zip, at *Position, rows []byte) {
	if at.Size == 0 {
		b.beginSheet(zip, at)
	}
	for row := range bytes.Lines(rows) {
		if at.Rows >= b.maxRows || at.Size+int64(len(row)) > b.maxSize {
			zip.NextEntry()
			b.beginSheet(zip, at)
		}
		zip.Append(row)
		at.Rows++
		at.Size += int64(len(row))
	}
}

func (b *Book) beginSheet(zip Zip, at *Position) {
	zip.Append(b.head)
	*at = Position{Rows: b.headerRows, Size: int64(len(b.head))}
}

// EntryName returns the name in the zip of a sheet, counted from 0.
func (*Book) EntryName(sheet int) string { return fmt.Sprintf("xl/worksheets/sheet%d.xml", sheet+1) }

// EntryEnd returns what follows the last row of each sheet.
func (*Book) EntryEnd() string { return sheetEnd }

func (b *Book) sheetName(sheet int) string {
	name := b.name
	if sheet > 0 {
		name += fmt.Sprintf(" (%d)", sheet+1)
	}
	if b.name == "" || units(name) > maxSheetName {
		return fmt.Sprint("Sheet", sheet+1)
	}
	return name
}

// Index yields the name and content of each part that follows the sheets.
func (b *Book) Index(sheets int) iter.Seq2[string, string] {
	const (
		contentType  = `<Override PartName="/%s" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.%s+xml"/>`
		relationship = `<Relationship Id="rId%d" Type="` + relatedNamespace + `/%s" Target="%s"/>`
	)
	types := fmt.Sprintf(contentType, "xl/workbook.xml", "sheet.main") + fmt.Sprintf(contentType, "xl/styles.xml", "styles")
	var tabs, related string
	for i := range sheets {
		types += fmt.Sprintf(contentType, b.EntryName(i), "worksheet")
		related += fmt.Sprintf(relationship, i+1, "worksheet", strings.TrimPrefix(b.EntryName(i), "xl/"))
		tabs += fmt.Sprintf(`<sheet name="%s" sheetId="%d" r:id="rId%[2]d"/>`, appendEscaped(nil, b.sheetName(i)), i+1)
	}
	related += fmt.Sprintf(relationship, sheets+1, "styles", "styles.xml")
	relationships := func(list string) string {
		return `<Relationships xmlns="` + schemas + `package/2006/relationships">` + list + `</Relationships>`
	}
	parts := []struct{ name, xml string }{
		{"[Content_Types].xml", `<Types xmlns="` + schemas + `package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` + types + `</Types>`},
		{"_rels/.rels", relationships(fmt.Sprintf(relationship, 1, "officeDocument", "xl/workbook.xml"))},
		{"xl/workbook.xml", `<workbook xmlns="` + mainNamespace + `" xmlns:r="` + relatedNamespace + `">` +
			`<fileVersion appName="` + xlsxread.Signature(sheets) + `"/><bookViews><workbookView/></bookViews><sheets>` + tabs + `</sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", relationships(related)},
		{"xl/styles.xml", stylesXML()},
	}
	return func(yield func(string, string) bool) {
		for _, part := range parts {
			if !yield(part.name, declaration+part.xml) {
				return
			}
		}
	}
}
