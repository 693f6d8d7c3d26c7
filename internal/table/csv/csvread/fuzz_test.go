package csvread

import (
	"encoding/csv"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/input"
)

var seeds = []string{
	"\"a\nb \"c\" d\",e\\,f\n\uFEFF\"g\\\"\",h\n",
	"a,b\n1,\"x\"\"y\"\r\n\n3,\"open\n4, \"z\" \r5",
	"sep=;\nTitle\nid;name;hired on;active;bonus\n1;Zoë;3/4/2024 1:02 PM;yes;(1.234,5 €)\n",
	"import_row,import_errors,id,name\n2,bad,1,'=x\n3\n",
}

type scanned struct {
	table.Mark
	cells     []string
	malformed string
}

func scanAll(r io.Reader, at table.Mark, escape rune) (records []scanned, err error) {
	s := newScanner(r, ',', at, Options{MaxRecordSize: 60, MaxColumns: 8, Quote: '"', Escape: escape, KeepApostrophes: true})
	for {
		if err := s.next(); err != nil {
			return records, err
		}
		records = append(records, scanned{s.Mark, s.cells(nil), s.malformed()})
	}
}

// FuzzScanner checks that records do not depend on how the text arrives or
// where the scan began, and that they are those of encoding/csv for valid CSV.
func FuzzScanner(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, escapes bool) {
		var escape rune
		if escapes {
			escape = '\\'
		}
		whole, err := scanAll(strings.NewReader(text), table.Mark{}, escape)
		trickled, _ := scanAll(iotest.OneByteReader(strings.NewReader(text)), table.Mark{}, escape)
		equal(t, trickled, whole)
		if half := len(whole) / 2; half > 0 {
			at := whole[half-1].Mark
			rest, _ := scanAll(strings.NewReader(text[at.Offset:]), at, escape)
			equal(t, rest, whole[half:])
		}

		reference := csv.NewReader(strings.NewReader(text))
		reference.FieldsPerRecord = -1
		want, invalid := reference.ReadAll()
		if invalid != nil || input.Refused(err) || escapes || strings.ContainsAny(text, "\r\uFEFF") {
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
