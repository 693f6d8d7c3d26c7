package csvwrite

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/internal/table/locale"
)

func TestFormulasBecomeTextAndNumbersStayNumbers(t *testing.T) {
	for cell, want := range map[string]string{
		"=1+1":        `"'=1+1"`,
		`=A("x")`:     `"'=A(""x"")"`,
		"@SUM(A1)":    `"'@SUM(A1)"`,
		"+A1":         `"'+A1"`,
		"-2+3":        `"'-2+3"`,
		"-e1":         `"'-e1"`,
		"+1 555 0100": `"'+1 555 0100"`,
		" =1":         `"' =1"`,
		"\t=1":        "\"'\t=1\"",
		"＝1":          `"'＝1"`,
		"a;=1":        `"a;=1"`,
		"a|b":         `"a|b"`,
		"\tx":         "\"'\tx\"",
		"\rx":         "\"'\rx\"",
		"\nx":         "\"'\nx\"",
		"'=1":         `"''=1"`,
		BOM + "a":     `"` + BOM + `a"`,
		"'tis":        "'tis",
		"'-5":         "'-5",
		"'":           "'",
		"-1.5":        "-1.5",
		"+7":          "+7",
		"-1e-9":       "-1e-9",
		"-12%":        "-12%",
		"-1,234.5":    `"-1,234.5"`,
		"-":           "-",
		"a=b":         "a=b",
		"ｱ":           "ｱ",
	} {
		if got := string(Format{}.appendCell(nil, cell)); got != want {
			t.Errorf("%q is written %s, want %s", cell, got, want)
		}
	}
}

func TestLoneEmptyCellIsNotABlankLine(t *testing.T) {
	if got := string(Format{}.AppendRow([]byte("a\n"), "")); got != "a\n\"\"\n" {
		t.Errorf("got %q", got)
	}
}

func TestAFileNeverBeginsWithAMarkOfAnotherFormat(t *testing.T) {
	for _, first := range []string{"ID", "IDs", "sep=x", BOM + "a"} {
		if got, want := string(Format{}.AppendRow(nil, first, "ID")), `"`+first+"\",ID\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUnguardUndoesTheGuardOfAnyText(t *testing.T) {
	texts := []string{""}
	for at := 0; utf8.RuneCountInString(texts[at]) < 5; at++ {
		for _, r := range "'=-1a \t＠" {
			texts = append(texts, texts[at]+string(r))
		}
	}
	for _, text := range texts {
		cell := string(Format{}.appendCell(nil, text))
		if got := Unguard(strings.Trim(cell, `"`)); got != text {
			t.Fatalf("%q is written %s, and comes back as %q", text, cell, got)
		}
	}
}

func FuzzRowsReadBack(f *testing.F) {
	f.Add("=1", "a,\"b\"\n", uint8(0))
	f.Add("", "a|b;c", uint8(3))
	f.Add(" x", "\t", uint8(2))
	f.Fuzz(func(t *testing.T, a, b string, pick uint8) {
		if strings.Contains(a, "\r\n") || strings.Contains(b, "\r\n") {
			t.Skip("encoding/csv reads CRLF in a cell as LF")
		}
		for _, verbatim := range []bool{true, false} {
			format := Format{Comma: ",;\t|"[pick%4], Verbatim: verbatim}
			r := csv.NewReader(bytes.NewReader(format.AppendRow(nil, a, b)))
			r.Comma = rune(format.Comma)
			want := []string{a, b}
			for i, cell := range want {
				if !verbatim && needsGuard(cell) {
					want[i] = "'" + cell
				}
			}
			if got, err := r.Read(); err != nil || !slices.Equal(got, want) {
				t.Errorf("%+v: read %q, %v; want %q", format, got, err, want)
			}
		}
	})
}

func TestALocaleReplacesEveryWholeDateInNumbers(t *testing.T) {
	american, _ := locale.Find("en-US")
	format := Format{Spelling: SpellingOf(american)}
	for layout, want := range map[string]string{
		"2. 1. 2006": "04/03/2024", "02 01 06 15:04": "04/03/2024 05:06", "2006/1/2": "04/03/2024",
		"02.01. 15:04": "03.04. 05:06", "2 Jan 2006 15:04": "3 Apr 2024 05:06",
	} {
		got := format.TimeAppender(layout)(nil, time.Date(2024, 4, 3, 5, 6, 0, 0, time.UTC))
		if string(got) != want {
			t.Errorf("%s gives %s, want %s", layout, got, want)
		}
	}
}
