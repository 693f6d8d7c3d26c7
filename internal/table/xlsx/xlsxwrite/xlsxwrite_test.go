package xlsxwrite

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/xlsx/xlsxread"
	"github.com/baton/baton/internal/testkit/must"
)

// written returns the workbook that fill makes, once encoding/xml has accepted each of its parts.
func written(t testing.TB, sheet string, header []string, fill func(*Writer)) *xlsxread.Workbook {
	t.Helper()
	var file bytes.Buffer
	w, err := NewWriter(&file, sheet, header)
	must.OK(t, err)
	fill(w)
	must.OK(t, w.Close())

	archive, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	must.OK(t, err)
	for _, part := range archive.File {
		body, err := part.Open()
		must.OK(t, err)
		must.OK(t, xml.NewDecoder(body).Decode(new(struct{})))
	}

	bucket := checkpoint.Dir(t.TempDir())
	object, err := bucket.Write(t.Context(), "book.xlsx", &file, checkpoint.WriteOptions{})
	must.OK(t, err)
	book, err := xlsxread.Open(t.Context(), bucket, object, xlsxread.Limits{})
	must.OK(t, err)
	t.Cleanup(book.Close)
	return book
}

func rowsOf(t testing.TB, book *xlsxread.Workbook, sheet string, after int64) (all []xlsxread.Row) {
	t.Helper()
	rows, err := book.Rows(sheet, after)
	must.OK(t, err)
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		must.OK(t, err)
		all = append(all, xlsxread.Row{Number: row.Number, Cells: slices.Clone(row.Cells)})
	}
}

func readBack(t testing.TB, cell []byte) xlsxread.Cell {
	t.Helper()
	var c Cells
	book := written(t, "", nil, func(w *Writer) {
		w.book.Append(&w.zip, &w.at, c.EndRow(append(c.BeginRow(nil), cell...), 0))
	})
	return rowsOf(t, book, "", 0)[0].Cells[0]
}

func TestWhatNoTypedCellHoldsExactlyIsText(t *testing.T) {
	var c Cells
	tokyo := time.FixedZone("JST", 9*60*60)
	noon := time.Date(2024, 12, 31, 12, 0, 0, 0, time.UTC)
	at := func(layout string, t time.Time) []byte { return c.TimeAppender(layout)(nil, t) }
	for kind, cells := range map[xlsxread.Kind]map[string][]byte{
		xlsxread.Number: {
			"-999999999999999":      c.AppendInt(nil, -999_999_999_999_999),
			"7":                     c.AppendUint(nil, 7),
			"0.000123456789012345":  c.AppendFloat(nil, 0.000123456789012345, 64),
			"100000000000000000000": c.AppendFloat(nil, 1e20, 64),
			"0.1":                   c.AppendFloat(nil, float64(float32(0.1)), 32),
			"-1234.5":               c.AppendDecimal(nil, "-1234.50"),
			"0.123456789012345":     c.AppendDecimal(nil, "0.123456789012345"),
		},
		xlsxread.Bool: {"TRUE": c.AppendBool(nil, true), "FALSE": c.AppendBool(nil, false)},
		xlsxread.Date: {
			"2024-12-31 12:00:00":     at("", noon),
			"2024-12-31":              at(time.DateOnly, noon),
			"2024-12-31 21:00:00":     at("Jan 2, 2006 15:04", noon.Add(time.Second).In(tokyo)),
			"1900-03-01":              at("", firstDate),
			"9999-12-31 23:59:59.999": at("", afterDate.Add(-time.Millisecond)),
		},
		xlsxread.Duration: {"36h0m0.001s": c.AppendDuration(nil, 36*time.Hour+time.Millisecond)},
		xlsxread.Text: {
			"1000000000000000":            c.AppendInt(nil, 1e15),
			"-9223372036854775808":        c.AppendInt(nil, math.MinInt64),
			"18446744073709551615":        c.AppendUint(nil, math.MaxUint64),
			"0.3333333333333333":          c.AppendFloat(nil, 1.0/3, 64),
			"5E-324":                      c.AppendFloat(nil, 5e-324, 64),
			"1E+308":                      c.AppendFloat(nil, 1e308, 64),
			"NaN":                         c.AppendFloat(nil, math.NaN(), 64),
			"-Inf":                        c.AppendFloat(nil, math.Inf(-1), 64),
			"12345678901234.56":           c.AppendDecimal(nil, "12345678901234.56"),
			"007":                         c.AppendDecimal(nil, "007"),
			"2024-12-31T21:00:00+09:00":   at("", noon.In(tokyo)),
			"2024-12-31T12:00:00.000001Z": at("", noon.Add(time.Microsecond)),
			"1900-02-28":                  at(time.DateOnly, firstDate.Add(-day)),
			"December 2024":               at("January 2006", noon),
			"12:00PM":                     at(time.Kitchen, noon),
			"-1h0m0s":                     c.AppendDuration(nil, -time.Hour),
			"1.5µs":                       c.AppendDuration(nil, 1500),
		},
	} {
		for want, cell := range cells {
			if got := readBack(t, cell); got.Kind != kind || got.String() != want || got.Rounded {
				t.Errorf("%s reads as %#v, want %s of kind %d", cell, got, want, kind)
			}
		}
	}
}

func FuzzTextReadsBackOrIsRefused(f *testing.F) {
	for _, text := range []string{"=1+1", " <a&b>\"]]> ", "a\r\nb\t", "\x00\x1f\uFFFE\uFFFF\uFFFD", "_x0041_", "_x0041\x01", "_x005F_x000D_", "😀", "\xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cell, err := Cells{}.AppendText(nil, text)
		if fits := utf8.ValidString(text) && units(text) <= MaxText; fits != (err == nil) {
			t.Fatalf("%q: %v", text, err)
		}
		if err != nil || text == "" {
			return
		}
		if got := readBack(t, cell); got.Kind != xlsxread.Text || got.Text != text || bytes.ContainsRune(cell, '\n') {
			t.Errorf("%q is written %s, and reads as %#v", text, cell, got)
		}
	})
}

func TestWhatNoSheetHoldsIsRefused(t *testing.T) {
	longest := strings.Repeat("😀", MaxText/2) + "a"
	if _, err := (Cells{}).AppendText(nil, longest); err != nil {
		t.Error(err)
	}
	if _, err := (Cells{}).AppendText(nil, longest+"a"); err == nil {
		t.Error("text past the limit is accepted")
	}
	if _, err := NewBook("", make([]string, xlsxread.MaxColumns+1)); err == nil {
		t.Error("columns past the limit are accepted")
	}
	for _, name := range []string{"a/b", "'a", "history", "a\n", strings.Repeat("a", 32)} {
		if _, err := NewBook(name, nil); err == nil {
			t.Errorf("a sheet can be named %q", name)
		}
	}
}

func TestCopiedCellsReadAsTheyDid(t *testing.T) {
	cells := []xlsxread.Cell{
		{Column: 0, Kind: xlsxread.Text, Text: "007"},
		{Column: 2, Kind: xlsxread.Number, Number: 4111111111111110},
		{Column: 3, Kind: xlsxread.Number, Number: 0.3, Text: "0.30000000000000004", Rounded: true},
		{Column: 4, Kind: xlsxread.Bool, Number: 1, Text: "TRUE"},
		{Column: 5, Kind: xlsxread.Date, Time: time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC)},
		{Column: 6, Kind: xlsxread.Clock, Duration: time.Hour},
		{Column: 7, Kind: xlsxread.Duration, Duration: 30 * time.Hour},
		{Column: 30, Kind: xlsxread.Error, Text: "#REF!"},
	}
	book := written(t, "R&D", []string{"a"}, func(w *Writer) {
		must.OK(t, w.Write(cells))
		must.OK(t, w.Write([]xlsxread.Cell{{Kind: xlsxread.Uncalculated}}))
	})
	rows := rowsOf(t, book, "R&D", 1)
	same := func(a, b xlsxread.Cell) bool {
		return a.Column == b.Column && a.Kind == b.Kind && a.Rounded == b.Rounded && a.String() == b.String()
	}
	if !slices.EqualFunc(rows[0].Cells, cells, same) || rows[1].Cells[0].Kind != xlsxread.Error {
		t.Errorf("got %v", rows)
	}
}

func TestAFullSheetIsFollowedByAnotherAndTheyReadAsOne(t *testing.T) {
	for name, shrink := range map[string]func(*Book){
		"rows": func(b *Book) { b.maxRows = 2 + b.headerRows },
		"size": func(b *Book) { b.maxSize = int64(len(b.head) + 2*len("<row><c><v>1</v></c></row>\n")) },
	} {
		for _, header := range [][]string{nil, {"n"}} {
			book := written(t, "Staff", header, func(w *Writer) {
				shrink(w.book)
				for n := range 6 {
					must.OK(t, w.Write([]xlsxread.Cell{{Kind: xlsxread.Number, Number: float64(len(header) + n + 1)}}))
				}
			})
			if got := fmt.Sprint(book.Sheets()); got != "[{Staff false} {Staff (2) false} {Staff (3) false}]" {
				t.Fatalf("by %s, the sheets are %s", name, got)
			}
			if last := rowsOf(t, book, "Staff (3)", 0); len(last) != len(header)+2 {
				t.Errorf("by %s, the last sheet is %v", name, last)
			}
			for after := len(header); after < 8; after++ {
				rows := rowsOf(t, book, "", int64(after))
				misplaced := func(row xlsxread.Row) bool { return row.Cells[0].Number != float64(row.Number) }
				if len(rows) != len(header)+6-min(after, len(header)+6) || slices.ContainsFunc(rows, misplaced) {
					t.Errorf("by %s, after row %d: %v", name, after, rows)
				}
			}
		}
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	r, out := io.Pipe()
	r.Close()
	w, err := NewWriter(out, "", nil)
	if err == nil {
		err = w.Close()
	}
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
