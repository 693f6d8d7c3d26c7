package csvread

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
)

func TestSavedFormsGiveTheSameCells(t *testing.T) {
	const clean = "id,name,city\n1,山田,\"Kyoto, Japan\"\n2,Bo,Oslo\n"
	swap := strings.NewReplacer
	forms := map[string]string{
		"clean":               clean,
		"BOM, quoted header":  "\uFEFF\"id\"" + clean[2:],
		"UTF-16LE":            encode(t, "utf-16le", "\uFEFF"+clean),
		"UTF-16BE":            encode(t, "utf-16be", "\uFEFF"+clean),
		"CRLF":                swap("\n", "\r\n").Replace(clean),
		"CR":                  swap("\n", "\r").Replace(clean),
		"no final line end":   strings.TrimSpace(clean),
		"semicolons":          "id;name;city\n1;山田;Kyoto, Japan\n2;Bo;Oslo\n",
		"tabs":                "id\tname\tcity\n1\t山田\tKyoto, Japan\n2\tBo\tOslo\n",
		"sep line":            "sep=^\r\nid^name^city\n1^山田^Kyoto, Japan\n2^Bo^Oslo\n",
		"quoted sep line":     "\"sep=,\"\n" + clean,
		"blank rows":          "\n\n" + swap("\n", "\n\n  \n,,\n").Replace(clean) + "\x1a",
		"trailing separators": swap("\n", ",,\n").Replace(clean),
		"trailing in rows":    swap("n\"\n", "n\",\n", "o\n", "o,\n").Replace(clean),
		"trailing in header":  swap("city", "city,").Replace(clean),
		"padded title":        "Staff,,\n,,\n" + clean,
		"comments":            "# Exported: 2024-01-01\n# By: payroll\n# Rows: 2\n# Page 1\n" + clean,
		"title with a comma":  "Staff, March\nid;name;city\n1;山田;Kyoto, Japan\n2;Bo;Oslo\n",
		"spaces round quotes": swap(`,"`, `, "`, "\"\n", "\" \n").Replace(clean),
		"gzip":                gzipped("\uFEFF" + clean),
		"gzip in two members": gzipped(clean[:20]) + gzipped(clean[20:]),
		"zstd of UTF-16":      zstded(encode(t, "utf-16le", "\uFEFF"+clean)),
	}
	for name, content := range forms {
		t.Run(name, func(t *testing.T) {
			got := mustRead[[]string](t, content, Options{})
			equal(t, got.Header, []string{"id", "name", "city"})
			equal(t, got.Rows, [][]string{{"1", "山田", "Kyoto, Japan"}, {"2", "Bo", "Oslo"}})
			equal(t, got.Problems, nil)
		})
	}
}

func TestHeaderIsNotMistakenForATitle(t *testing.T) {
	for content, header := range map[string][]string{
		"name\nBob\nDoe, J\n":                            {"name"},
		",price\n0,5\n1,6\n":                             {"", "price"},
		"a,b,,\n1,2,3,4\n5,6,7,8\n":                      {"a", "b", "", ""},
		"a,b,c\n1,2,3,4\n5,6,7,8\n":                      {"a", "b", "c"},
		"a;b\n1,5;2,5\n3,5;4,5\n":                        {"a", "b"},
		"id,tags\n1,a;b\n2,c;d\n3,4,e;f\n4,5,g;h\n6,i;j": {"id", "tags"},
		"Who,,,Where\na,b,c,d\n1,2,3,4\n":                {"a", "b", "c", "d"},
		"a,b\n":                                          {"a", "b"},
	} {
		equal(t, mustRead[[]string](t, content, Options{}).Header, header)
	}
}

func TestOptionsSettleWhatTheFileDoesNot(t *testing.T) {
	const content = "a,b;c\n1,2;3\n"
	_, err := read[[]string](t, content, Options{})
	wantRefusal(t, err, "Separator")
	equal(t, mustRead[[]string](t, content, Options{Separator: ';'}).Rows, [][]string{{"1,2", "3"}})
	equal(t, mustRead[[]string](t, "x,y\n\na,b\n1,2\n", Options{HeaderRow: 3}).Rows, [][]string{{"1", "2"}})
	equal(t, mustRead[[]string](t, "1;2\n3;4\n", Options{NoHeader: true}).Rows, [][]string{{"1", "2"}, {"3", "4"}})
}

func TestRowsAreNumberedAsASpreadsheetShowsThem(t *testing.T) {
	got := mustRead[[]string](t, "sep=,\nTitle,,\n\na,b,c\n1,\"x\ny\",3\n\n4,5\n", Options{})
	equal(t, got.Problems, []string{"6  ragged"})
}

func TestRecordsOverSeveralLinesCountOnceAndEndAtFullProgress(t *testing.T) {
	got := mustRead[[]string](t, "a,b\n1,\"x\n2,y\"\n3,\"z\r\n4,w\"\r\n", Options{})
	equal(t, got.Rows, [][]string{{"1", "x\n2,y"}, {"3", "z\r\n4,w"}})
	equal(t, got.cursors[1].Row, 3)
	equal(t, got.cursors[1].Line, 5)
	equal(t, got.ended, true)
}

func TestMalformedRowsSpoilOnlyThemselves(t *testing.T) {
	got := mustRead[[]string](t, `a,b
1,"open
2,plain
3,"x, y"
4,"Bob" Smith
5,5" disk
6,shifted,
7
8,"open to the end
9,last
`, Options{})
	equal(t, got.Rows, [][]string{{"2", "plain"}, {"3", "x, y"}, {"5", `5" disk`}, {"9", "last"}})
	equal(t, got.Problems, []string{"2  malformed", "5  malformed", "7  ragged", "8  ragged", "9  malformed"})
}

func TestStraySeparatorIsNotTakenForATrailingOne(t *testing.T) {
	got := mustRead[[]string](t, "name,city,note\nLee, Ann,Oslo,\nBo,Rome,\n", Options{})
	equal(t, got.Problems, []string{"2  ragged"})
}

func TestEncodingsAreChosenByNameAndABOMOverrides(t *testing.T) {
	for name, word := range map[string]string{"Shift_JIS": "表示", "EUC-KR": "김민준", "windows-1252": "Zoë €"} {
		text := "id,name\n1," + word + "\n2,x\n"
		for _, content := range []string{encode(t, name, text), "\uFEFF" + text, encode(t, "utf-16le", "\uFEFF"+text)} {
			equal(t, mustRead[[]string](t, content, Options{Encoding: name}).Rows[0][1], word)
		}
		_, err := read[[]string](t, encode(t, name, text), Options{})
		wantRefusal(t, err, "row 2", "Encoding")
		_, err = read[[]string](t, text, Options{Encoding: name})
		wantRefusal(t, err, "is in UTF-8")
	}
}

func TestStrayByteNamesItsRowAndTheEncodingOption(t *testing.T) {
	_, err := read[[]string](t, "id,name\n"+strings.Repeat("1,Ann\n", 40)+"2,Jos\xe9\n", Options{})
	wantRefusal(t, err, "row 42", "Encoding")

	for encoding, name := range map[string]string{"utf-8": "山田", "shift_jis": encode(t, "shift_jis", "山田")} {
		got := mustRead[[]string](t, "id,name\n"+strings.Repeat("1,"+name+"\n", 40)+"2,Jos\xe9\n3,Bo\n", Options{Encoding: encoding})
		equal(t, got.Problems, []string{"42 name encoding"})
		equal(t, len(got.Rows), 41)
		equal(t, strings.Contains(got.messages, "Encoding"), true)
	}
}

func TestUnreadableFilesAreRefusedByName(t *testing.T) {
	noise := make([]byte, 4096)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	long := gzipped("a,b\n" + strings.Repeat("1,2\n", 1000))
	for _, c := range []struct {
		content string
		options Options
		want    string
	}{
		{"", Options{}, "empty"},
		{"\uFEFF\r\n,,\r\n", Options{}, "empty"},
		{"PK\x03\x04....xl/workbook.xml", Options{}, "Excel workbook"},
		{"<html><table><tr><td>a</td>", Options{}, "web page"},
		{gzipped("%PDF-1.7"), Options{}, "PDF"},
		{string(noise), Options{}, "binary"},
		{encode(t, "utf-16le", "a,b\n1,2\n"), Options{}, "UTF-16"},
		{long[:len(long)-6], Options{}, "cut short"},
		{"a,b\n", Options{Encoding: "klingon"}, "unknown encoding"},
		{"a,\"b\n1,2\n", Options{Separator: ','}, "the header"},
		{"a,b\n1,2\n1,2,3,4\n", Options{MaxColumns: 3}, "row 3 has more than 3 columns"},
		{"a,b\n1,23456\n1,234567\n", Options{MaxRecordSize: 7}, "row 3 (line 3) is longer than 7 bytes"},
		{strings.Repeat("x", 3<<20), Options{}, "no header row ends"},
		{strings.Repeat("x;", 20000) + "\n", Options{}, "MaxColumns"},
		{"a,b\n", Options{Separator: '"'}, "Separator"},
		{"a,b\n", Options{HeaderRow: 5}, "HeaderRow"},
	} {
		_, err := read[[]string](t, c.content, c.options)
		wantRefusal(t, err, c.want)
	}
}

func TestFileLargerThanTheSampleIsReadWhole(t *testing.T) {
	content := "a,b\r\n" + strings.Repeat("é,\""+strings.Repeat("long\r\n", 500)+"\"\r\n", 500)
	for _, content := range []string{content, gzipped(content)} {
		got := mustRead[[]string](t, content, Options{})
		equal(t, len(got.Rows), 500)
		equal(t, got.Problems, nil)
		equal(t, got.ended, true)
	}
}

func TestReplacedFileIsRefusedOnResume(t *testing.T) {
	bucket := store(t, "a,b\n1,2\n3,4\n")
	first, _ := readFrom[[]string](t, bucket, Options{}, nil)
	if _, err := bucket.Write(t.Context(), "f", strings.NewReader("a,b\n5,6\n7,8\n"), checkpoint.WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	_, err := readFrom[[]string](t, bucket, Options{}, &first.cursors[0])
	wantRefusal(t, err, "not the file")
	equal(t, errors.Is(err, checkpoint.ErrChanged), true)
}

// TestCSVSpectrum runs the cases of github.com/max-mapper/csv-spectrum.
func TestCSVSpectrum(t *testing.T) {
	paths, _ := filepath.Glob("../../../../../shared/data/csv-spectrum/*.csv")
	if len(paths) == 0 {
		t.Skip("csv-spectrum is not in ../shared/data")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			content, err := os.ReadFile(path)
			expected, err2 := os.ReadFile(strings.TrimSuffix(path, "csv") + "json")
			var want, records []map[string]string
			if err := errors.Join(err, err2, json.Unmarshal(expected, &want)); err != nil {
				t.Fatal(err)
			}
			text := string(content)
			if strings.Contains(path, "_crlf") && !strings.Contains(text, "\r") { // a checkout changed the line ends
				text = strings.ReplaceAll(text, "\n", "\r\n")
			}
			got := mustRead[[]string](t, text, Options{})
			for _, cells := range got.Rows {
				record := map[string]string{}
				for i, cell := range cells {
					record[got.Header[i]] = cell
				}
				records = append(records, record)
			}
			equal(t, records, want)
		})
	}
}
