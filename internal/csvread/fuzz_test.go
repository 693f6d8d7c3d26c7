package csvread

import (
	"encoding/csv"
	"io"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/baton/baton/internal/input"
)

var seeds = []string{
	"a,b\n1,\"x\"\"y\"\r\n\n3,\"open\n4, \"z\" \r5",
	"sep=;\nTitle\nid;name;hired on;active;bonus\n1;Zoë;3/4/2024 1:02 PM;yes;(1.234,5 €)\n",
	"import_row,import_errors,id,name\n2,bad,1,'=x\n3\n",
}

type scanned struct {
	Mark
	cells     []string
	malformed string
}

func scanAll(r io.Reader, at Mark) (records []scanned, err error) {
	s := newScanner(r, ',', at, Options{MaxRecordSize: 60, MaxColumns: 8})
	for {
		if err := s.next(); err != nil {
			return records, err
		}
		records = append(records, scanned{s.Mark, s.cells(nil), s.malformed})
	}
}

// FuzzScanner checks that records do not depend on how the text arrives or
// where the scan began, and that they are those of encoding/csv for valid CSV.
func FuzzScanner(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := scanAll(strings.NewReader(text), Mark{})
		trickled, _ := scanAll(iotest.OneByteReader(strings.NewReader(text)), Mark{})
		equal(t, trickled, whole)
		if half := len(whole) / 2; half > 0 {
			at := whole[half-1].Mark
			rest, _ := scanAll(strings.NewReader(text[at.Offset:]), at)
			equal(t, rest, whole[half:])
		}

		reference := csv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		want, invalid := reference.ReadAll()
		if invalid != nil || input.Refused(err) || strings.Contains(text, "\r") {
			return
		}
		var got [][]string
		var offset int64
		for _, r := range whole {
			if text[offset:r.Offset] != "\n" {
				got = append(got, r.cells)
			}
			offset = r.Offset
		}
		equal(t, got, want)
	})
}

// FuzzFile checks that any file is read or refused, and resumes anywhere.
func FuzzFile(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, content string, noHeader bool) {
		if _, err := read[[]string](t, content, Options{NoHeader: noHeader}); err != nil {
			wantRefusal(t, err, "")
		}
		if _, err := read[person](t, content, Options{NoHeader: noHeader}); err != nil {
			wantRefusal(t, err, "")
		}
	})
}

// FuzzCell checks numbers and dates against the standard library, wherever
// both accept a cell.
func FuzzCell(f *testing.F) {
	for _, seed := range []string{"-52000.50", "1,234.5", "1.2e3", "2024-02-29", "4 Mar 2024 1:02 pm", "2024-03-04 09:05:00"} {
		f.Add(seed)
	}
	options := Options{DecimalMark: '.', EarliestYear: 1950, Location: time.UTC}
	decode := func(target any, k kind, cell string) bool {
		c := column{field{kind: k, number: k != kindTime}, Spelling{}.with(options), reflect.ValueOf(target).Elem()}
		return c.decode(cell, &options) == nil
	}
	f.Fuzz(func(t *testing.T, cell string) {
		var float float64
		if want, err := strconv.ParseFloat(cell, 64); decode(&float, kindFloat, cell) && err == nil {
			equal(t, math.Float64bits(float), math.Float64bits(want))
		}
		var whole int64
		if decode(&whole, kindInt, cell) {
			equal(t, float64(whole), float)
		}
		var date time.Time
		ok := decode(&date, kindTime, cell)
		for _, layout := range []string{time.DateOnly, time.DateTime, "2 Jan 2006"} {
			if want, err := time.Parse(layout, cell); ok && err == nil {
				equal(t, date, want)
			}
		}
	})
}
