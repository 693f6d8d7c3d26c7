package iteration_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
)

type fileOptions = []iteration.FileOption

func TestOtherSyntaxesAreReadByOptionAndTheirFailedRowsToo(t *testing.T) {
	for _, c := range []struct {
		content string
		options fileOptions
		want    [][]string
	}{
		{"id,name\n1,'Lee, Ann'\n2,'O''Neil \"Bo\"'\n", fileOptions{iteration.Quote('\'')}, [][]string{{"1", "Lee, Ann"}, {"2", `O'Neil "Bo"`}}},
		{"name\tcity\nAda\t\"Leeds\nCy\tPipe 12\"\n", fileOptions{iteration.NoQuotes()}, [][]string{{"Ada", `"Leeds`}, {"Cy", `Pipe 12"`}}},
		{"a,b\n" + `"say \"hi\"","C:\new\\"` + "\nx\\,y,two\\\nlines\n", fileOptions{iteration.Escape('\\')}, [][]string{{`say "hi"`, `C:\new\`}, {"x,y", "two\nlines"}}},
		{"a b c\n1 \"x y\" 3\n4  \"z\"\n", fileOptions{iteration.Separator(' ')}, [][]string{{"1", "x y", "3"}, {"4", "", "z"}}},
		{"a,b\n1\n2,3,4\n5,6,\n", fileOptions{iteration.AnyWidth()}, [][]string{{"1", ""}, {"2", "3", "4"}, {"5", "6"}}},
		{"a,b\n\"'=1\",2\n", fileOptions{iteration.KeepApostrophes()}, [][]string{{"'=1", "2"}}},
	} {
		wantSame(t, readCSV[[]string](t, c.content, c.options...).inOrder, c.want)
		rows := iteration.Table[[]string](uploaded(t, c.content), "staff", c.options...)
		env := testutil.New(t)
		id := submit(t, env, rejectAll(rows))
		env.Drain()
		wantSame(t, readCSV[[]string](t, failedRowsOf(t, env, id, rows), c.options...).inOrder, c.want)
	}
}

func TestFailedRowsAreRefusedUnderOptionsThatNumberRowsOtherwise(t *testing.T) {
	bucket := uploaded(t, "a,b\n1,\"x\n2,y\"\n3,z\n")
	env := testutil.New(t)
	id := submit(t, env, rejectAll(iteration.Table[[]string](bucket, "staff")))
	env.Drain()
	err := iteration.Table[[]string](bucket, "staff", iteration.NoQuotes()).WriteFailedRows(t.Context(), io.Discard, env.Client, id, "rows")
	wantSame(t, errors.Is(err, checkpoint.ErrChanged), true)
}

func TestALocaleReadsDatesNumbersAndBooleans(t *testing.T) {
	type row struct {
		Short, Long time.Time
		Amount      float64
		Yes, No     bool
	}
	march4 := time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)
	for name, line := range map[string]string{
		"en-US": "3/4/2024|March 4th, 2024|1,234|Yes|no",
		"en-GB": "4/3/2024|4 March 2024|1,234|TRUE|off",
		"de":    "04.03.2024|Montag, 4. März 2024|1.234|WAHR|nein",
		"de-CH": "04.03.2024|4. MA\u0308RZ 2024|1'234.00|ja|falsch",
		"fr":    "04/03/2024|lundi 4 mars 2024|1\u202f234,00 €|oui|FAUX",
		"es":    "4/3/2024|4 de marzo de 2024|1.234|Sí|no",
		"es-MX": "4/3/2024|4-mar.-2024|$1,234|VERDADERO|falso",
		"pt-BR": "04/03/2024|segunda-feira, 4 de março de 2024|R$ 1.234|Sim|Não",
		"ja":    "24/3/4|2024年3月4日|1,234円|はい|いいえ",
		"ko":    "24. 3. 4.|2024년 3월 4일|₩1,234|예|아니요",
	} {
		got := readCSV[row](t, "short|long|amount|yes|no\n"+line, iteration.Locale(name), iteration.EarliestYear(1970))
		if len(got.values) != 1 || got.values[2] != (row{march4, march4, 1234, true, false}) {
			t.Errorf("%s: got %v, with problems %v", name, got.values, got.problems)
		}
	}
	got := readCSV[amountRow](t, "amount\n1.234\n", iteration.DecimalMark('.'), iteration.Locale("de"))
	wantSame(t, got.inOrder, []amountRow{{1.234}})
	wantBadCSV[amountRow](t, "amount\n1\n", "en-GB", iteration.Locale("en"))
}

func TestALayoutTagReadsOnlyWhatIsNoDateWithoutIt(t *testing.T) {
	type row struct {
		Month time.Time `layout:"Jan 2006"`
		Day   time.Time `layout:"02/01/2006"`
	}
	got := readCSV[row](t, "month,day\nMar 2024,2024-03-04\nMar 2024,03/04/2024\n")
	wantSame(t, got.inOrder, []row{{time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC), time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)}})
	wantSame(t, got.problems, map[int64]string{3: "ambiguous_date"})
}

func TestMayBeEmptyAndMayBeMissingAreApart(t *testing.T) {
	type row struct {
		Name  string `csv:",nonempty"`
		Age   int    `csv:",maybeempty"`
		Grade int    `csv:",maybemissing"`
	}
	wantSame(t, readCSV[row](t, "name,age\nAda,\n").inOrder, []row{{Name: "Ada"}})
	wantSame(t, readCSV[row](t, "name,age,grade\nAda,1,\n,1,1\n").problems, map[int64]string{2: "required", 3: "required"})
	wantBadCSV[row](t, "name,grade\nAda,1\n", `the column "Age" is missing`)
}

func TestRecordsHaveTheListedColumns(t *testing.T) {
	var columns []iteration.Column
	must.OK(t, json.Unmarshal([]byte(`[
		{"key": "name", "type": "text", "aliases": ["Vorname"]}, {"key": "age", "type": "integer", "may_be_empty": true},
		{"key": "height", "type": "float"}, {"key": "pay", "type": "decimal"}, {"key": "remote", "type": "boolean"},
		{"key": "born", "type": "date"}, {"key": "seen", "type": "time"}, {"key": "team", "type": "text", "may_be_missing": true}]`), &columns))
	const content = "Vorname;age;height;pay;remote;born;seen\nAda;36;1,7;1.234,50;ja;4.3.1990;4.3.2024 09:05\nBo;;2;0;0;4.3.1990;4.3.2024\n" +
		";1;1;1;1;4.3.1990;4.3.2024\nCy;1;1;1;1;4.3.1990 09:05;4.3.2024\n"
	got := readCSV[iteration.Record](t, content, iteration.Columns(columns...), iteration.Locale("de"))
	born, seen := time.Date(1990, 3, 4, 0, 0, 0, 0, time.UTC), time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)
	wantSame(t, got.inOrder, []iteration.Record{
		{"name": "Ada", "age": int64(36), "height": 1.7, "pay": "1234.50", "remote": true, "born": born, "seen": seen.Add(545 * time.Minute)},
		{"name": "Bo", "age": nil, "height": 2.0, "pay": "0", "remote": false, "born": born, "seen": seen},
	})
	wantSame(t, got.problems, map[int64]string{4: "required", 5: "invalid_date.has_time"})
	wantBadCSV[iteration.Record](t, content, "needs a list of Columns")
	wantBadCSV[hire](t, content, "Columns are for rows of type Record", iteration.Columns(columns...))
}

func TestAliasesNameColumnsOrAreRefused(t *testing.T) {
	type person struct{ Name, Surname string }
	type names = map[string][]string
	got := readCSV[person](t, "Name,Vorname\nLee,Ann\n", iteration.Aliases(names{"name": {"vorname"}, "surname": {"Name"}}))
	wantSame(t, got.inOrder, []person{{"Ann", "Lee"}})
	for words, aliases := range map[string]names{
		"no column of that name": {"city": {"Ort"}},
		"both have the alias":    {"name": {"x"}, "surname": {"X"}},
		"names nothing":          {"name": {" "}},
		"twice":                  {"name": {"Vorname"}},
	} {
		wantBadCSV[person](t, "Name,Surname,Vorname\na,b,c\n", words, iteration.Aliases(aliases))
	}
}

func TestNumericOptionsAtTheirExtremesWorkOrAreRefused(t *testing.T) {
	options := map[string]func(n int) iteration.FileOption{
		"HeaderRow": iteration.HeaderRow, "EarliestYear": iteration.EarliestYear,
		"MaxRecordSize": iteration.MaxRecordSize, "MaxColumns": iteration.MaxColumns,
		"MaxUnpackedSize":  func(n int) iteration.FileOption { return iteration.MaxUnpackedSize(int64(n)) },
		"MaxSharedStrings": func(n int) iteration.FileOption { return iteration.MaxSharedStrings(int64(n)) },
		"DateOrder":        func(n int) iteration.FileOption { return iteration.DateOrder(iteration.Order(n)) },
		"DecimalMark":      func(n int) iteration.FileOption { return iteration.DecimalMark(rune(n)) },
		"Separator":        func(n int) iteration.FileOption { return iteration.Separator(rune(n)) },
		"Quote":            func(n int) iteration.FileOption { return iteration.Quote(rune(n)) },
		"Escape":           func(n int) iteration.FileOption { return iteration.Escape(rune(n)) },
	}
	for format, content := range inBothFormats(t, [][]any{{"id", "name"}, {1, "Ann"}}) {
		bucket := uploaded(t, content)
		for name, option := range options {
			for _, n := range []int{math.MinInt, math.MinInt32, -1, 0, 1, 2, 256 + ',', math.MaxInt32, math.MaxInt - 1, math.MaxInt} {
				got, err := scanFile(t, iteration.Table[hire](bucket, "staff", option(n)), nil)
				right := err == nil && len(got.cursors) == 1 && got.values[2] == hire{ID: 1, Name: "Ann"}
				noLimit := n == 0 || n == math.MaxInt && strings.HasPrefix(name, "Max")
				if !right && (noLimit || !errors.Is(err, iteration.ErrBadFile)) {
					t.Errorf("%s with %s(%d): got %v, %v", format, name, n, got.values, err)
				}
			}
		}
	}
}

func TestPreviewShowsWhatAMappingScreenNeeds(t *testing.T) {
	for format, content := range inBothFormats(t, [][]any{{"Staff list"}, {}, {"ID", "Vorname", "Salary", "salary"}, {1, "Ann", 2.5, 1}, {"x", "Bo", 3, 1}, {3, "Cy", 4, 1}}) {
		rows := iteration.Table[hire](uploaded(t, content), "staff")
		got, err := rows.Preview(t.Context(), 2)
		must.OK(t, err)
		sheets, err := rows.Sheets(t.Context())
		must.OK(t, err)
		want := &iteration.Preview{
			Titles: []iteration.PreviewRow{{Row: 1, Cells: []string{"Staff list"}}}, HeaderRow: 3, Header: []string{"ID", "Vorname", "Salary", "salary"},
			Problem: `the header has the column "Salary" twice, as columns 3 and 4: remove or rename one`,
			Wanted:  []string{"ID", "Name", "hired_on", "Salary"},
			Matches: []string{"ID", "", "Salary", "Salary"}, Missing: []string{"Name"}, Repeated: []string{"Salary"}, Absent: []string{"hired_on"},
			Rows: []iteration.PreviewRow{{Row: 4, Cells: []string{"1", "Ann", "2.5", "1"}, CellMessages: make([]string, 4)}, {
				Row: 5, Cells: []string{"x", "Bo", "3", "1"}, CellMessages: []string{"is not a number", "", "", ""},
				Problems: []progress.RowError{{Row: 5, Code: "invalid_number", Column: "ID", Value: "x", Message: `"x" is not a number`}}}},
		}
		var wantSheets []iteration.SheetInfo
		if format == "xlsx" {
			want.Sheet, wantSheets = "Staff", []iteration.SheetInfo{{Name: "Staff"}}
		}
		wantSame(t, got, want)
		wantSame(t, sheets, wantSheets)
		if _, err := rows.Preview(t.Context(), math.MaxInt); err == nil {
			t.Error("a preview has no limit")
		}
	}
}

func TestTheReportNamesWhatAnImportLeftOutAcrossAResume(t *testing.T) {
	for _, content := range inBothFormats(t, [][]any{{"Staff list"}, {"id", "name", "shoe size", "salary"}, {1, "Ann", 38, 1}, {2, "Bo", 44, 1}}) {
		env := testutil.New(t)
		id := submit(t, env, importInto(new([]hire), iteration.Table[hire](uploaded(t, content), "staff")))
		env.Interrupt(testutil.AfterUnit(1))
		env.Drain()
		wantSame(t, env.Progress(id).Current().Omissions, []progress.Omission{
			{File: "staff", Reason: progress.AbsentColumn, Text: "hired_on"},
			{File: "staff", Reason: progress.TitleRow, Row: 1, Text: "Staff list"},
			{File: "staff", Reason: progress.IgnoredColumn, Text: "shoe size"},
		})
	}
}

func TestReportsAreTranslatedAndFailedRowsStillImport(t *testing.T) {
	german := progress.Translation{
		Headings: map[string]string{"row": "Zeile", "message": "Fehler", "import_row": "Zeile", "import_errors": "Fehler"},
		Message: func(e progress.RowError) string {
			if e.Code != "invalid_number.fraction" {
				return ""
			}
			return fmt.Sprintf("%s: %s ist keine ganze Zahl", e.Column, e.Value)
		},
	}
	rows := iteration.Table[hire](uploaded(t, "id,name\n1.5,Ann\nx,Bo\n"), "staff", iteration.Translate(german))
	env := testutil.New(t)
	id := submit(t, env, importInto(new([]hire), rows))
	env.Drain()

	var report strings.Builder
	must.OK(t, german.WriteReport(t.Context(), &report, env.Client, id))
	wantSame(t, report.String(), "\uFEFF"+`Zeile,column,value,code,Fehler,step
2,id,1.5,invalid_number.fraction,id: 1.5 ist keine ganze Zahl,rows
3,id,x,invalid_number,"""x"" is not a number",rows
`)
	failed := failedRowsOf(t, env, id, rows)
	wantSame(t, failed, "\uFEFF"+`Zeile [import_row],Fehler [import_errors],id,name
2,id: 1.5 ist keine ganze Zahl,1.5,Ann
3,"column ""id"": ""x"" is not a number",x,Bo
`)
	wantSame(t, readCSV[[]string](t, failed).inOrder, [][]string{{"1.5", "Ann"}, {"x", "Bo"}})
}

// The keys of units are made from this JSON, and the last release resumes from it.
func TestTheCursorOfACSVFileIsStoredAsItAlwaysWas(t *testing.T) {
	got, err := scanFile(t, iteration.Table[hire](uploaded(t, "id;name;hired_on;salary;\n1;Ann;31/01/2024;2,5 €;\n"), "staff"), nil)
	must.OK(t, err)
	got.cursors[0].Layout.File.Version = "v"
	stored, err := json.Marshal(got.cursors[0])
	must.OK(t, err)
	wantSame(t, string(stored), `{"offset":51,"row":2,"line":2,"layout":{"file":{"version":"v","plain":true},"separator":59,`+
		`"header":["id","name","hired_on","salary"],"columns":4,"padded":[5],"spellings":{"2":{"orders":1,"marks":3},"3":{"orders":7,"marks":2,"currency":"€"}}}}`)
}
