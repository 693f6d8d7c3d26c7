package xlsxread

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestCellsReadAsTheirStoredValues(t *testing.T) {
	for _, c := range []struct{ property, cell, want string }{
		{"", `<c t="s"><v>1</v></c>`, "text 東京"},
		{"", `<c t="inlineStr"><is><t> a&amp;b&#x21;<![CDATA[<&>]]><!-- no -->c</t></is></c>`, "text  a&b!<&>c"},
		{"", "<c t='inlineStr'><v>no</v><is><t>a\r\nb&#13;</t></is></c>", "text a\nb\r"},
		{"", `<c t="str"><f>A1</f><v>_x000D__x005F_x0041__xD83D__xDE00__xD83D__x12_</v></c>`, "text \r_x0041_😀_xD83D__x12_"},
		{"", `<x:c t = "b" ><x:v>0</x:v ></x:c>`, "bool FALSE"},
		{"", `<c><v>0.30000000000000004</v></c>`, "number 0.3 rounded"},
		{"", `<c><v>1.1000000000000001</v></c>`, "number 1.1"},
		{"", `<c><v> -1.5E-3 </v></c>`, "number -0.0015"},
		{"", `<c><v>999999999999999</v></c>`, "number 999999999999999"},
		{"", `<c><v>4111111111111110</v></c>`, "number 4111111111111110 cut"},
		{"", `<c><v>NaN</v></c>`, "error NaN"},
		{"", `<c><v>0x1p4</v></c>`, "error 0x1p4"},
		{"", `<c t="b"><v>2</v></c>`, "error 2"},
		{"", `<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`, "error #DIV/0!"},
		{"", `<c><f>1+1</f></c>`, "uncalculated "},
		{"", `<c><f>1+1</f><v/></c>`, "uncalculated "},
		{"", `<c><f>1-1</f><v>0</v></c>`, "number 0"},
		{`<calcPr fullCalcOnLoad="1"/>`, `<c><f>1+1</f><v>0</v></c>`, "uncalculated "},
		{"", `<c t="str"><f>""</f><v></v></c>`, ""},
		{"", `<c s="1"/>`, ""},
		{"", `<c s="1"><v>45657</v></c>`, "date 2024-12-31"},
		{"", `<c s="1"><v>45657.628530092596</v></c>`, "date 2024-12-31 15:05:05"},
		{"", `<c s="1"><v>0.75</v></c>`, "clock 18:00:00"},
		{"", `<c s="1"><v>1</v></c>`, "date 1900-01-01"},
		{"", `<c s="1"><v>60</v></c>`, "number 60"},
		{"", `<c s="1"><v>61</v></c>`, "date 1900-03-01"},
		{"", `<c s="1"><v>-1</v></c>`, "number -1"},
		{"", `<c s="1"><v>2958466</v></c>`, "number 2958466"},
		{`<fileVersion appName="Calc"/>`, `<c s="1"><v>2</v></c>`, "date 1900-01-01"},
		{`<fileVersion appName="Calc"/>`, `<c s="1"><v>-3525</v></c>`, "date 1890-05-06"},
		{`<workbookPr date1904="true"/>`, `<c s="1"><v>44195</v></c>`, "date 2024-12-31"},
		{"", `<c s="2"><v>1.5</v></c>`, "duration 36h0m0s"},
		{"", `<c t="d"><v>2024-12-31T10:00:00.5</v></c>`, "date 2024-12-31 10:00:00.5"},
		{"", `<c t="d"><v>2024-12-31T10:00:00+09:00</v></c>`, "date 2024-12-31T10:00:00+09:00"},
		{"", `<c t="d"><v>PT36H10M</v></c>`, "duration 36h10m0s"},
		{"", `<c t="d"><v>2024-02-30</v></c>`, "error 2024-02-30"},
	} {
		rows, err := readAll(mustOpen(t, withRows("<row>"+c.cell+"</row>").withProperty(c.property)), "", 0)
		if got := strings.TrimPrefix(describe(rows), "A1 "); got != c.want || err != nil {
			t.Errorf("%s%s reads as %q, %v; want %q", c.property, c.cell, got, err, c.want)
		}
	}
}

func TestOnlyFormatsOfDatesMakeDates(t *testing.T) {
	for want, codes := range map[Kind][]string{
		Number:   {"General", "@", "0.00E+00", `#,##0 "days"`, `0\h`, "[Red]0;[Magenta]0", "0.0 m", "USD 0.00", `_-* #,##0_s`, `[$-409]General`, `"day"General`},
		Date:     {"yyyy-mm-dd", `[$-F800]dddd\,\ mmmm`, "h:mm AM/PM", "mm:ss.000", `[$-411]ggge"年"m"月"`, "DD.MM.YY;@", "d/m;0"},
		Duration: {"[h]:mm", "[MM]:SS", "[Blue][ss].00"},
	} {
		for _, code := range codes {
			if got := kindOfFormat(code); got != want {
				t.Errorf("%s shows a %s, want a %s", code, kindNames[got], kindNames[want])
			}
		}
	}
}

func TestOnlyFormatsOfCodesPadWithZeros(t *testing.T) {
	for code, want := range map[string]uint8{
		"00000": 5, `000\-00\-0000`: 9, `000\.000\.000\-00`: 11, `0#" "##" "##" "##" "##`: 10, `"No. 0"000;0`: 3, "[$-409]0000": 4,
		"General": 0, "0": 1, "#,##0": 0, "00.00": 0, "00%": 0, "0E+00": 0, "###-####": 0,
	} {
		if got := paddedDigits(code); got != want {
			t.Errorf("%s pads to %d digits, want %d", code, got, want)
		}
	}
}

func TestShortNumbersParseAsStrconvParsesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		digits := strconv.FormatInt(random.Int64N(1e15)>>random.IntN(50), 10)
		point := random.IntN(len(digits) + 1)
		text := digits[:point] + "." + digits[point:]
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := parseShort(text); got != want || !ok {
			t.Fatalf("%s parses as %v, %v", text, got, ok)
		}
	}
}

func TestSharedStringsSurviveTheEdgesOfPages(t *testing.T) {
	var table, cells strings.Builder
	var want []string
	for i, length := range []int{pageSize - 1, 1, 3, pageSize, 3 * pageSize, pageSize - 3} {
		want = append(want, strings.Repeat(string(rune('a'+i)), length))
		fmt.Fprintf(&table, "<si><t>%s</t></si>", want[i])
		fmt.Fprintf(&cells, `<c t="s"><v>%d</v></c>`, i)
	}
	book := mustOpen(t, withRows("<row>"+cells.String()+"</row>").with("xl/strings.xml", "<sst>"+table.String()+"</sst>"))
	rows, err := readAll(book, "", 0)
	if err != nil {
		t.Fatal(err)
	}
	for i, text := range want {
		if rows[0].Cells[i].Text != text {
			t.Errorf("string %d is not as it was stored", i)
		}
	}
}

func TestPublicWorkbooksReadAsTheirJSONSays(t *testing.T) {
	paths, _ := filepath.Glob("../../../../../shared/data/workbooks/*.xlsx")
	if len(paths) == 0 {
		t.Skip("the workbooks are not in ../shared/data")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			file, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			book, err := open(t, file, Limits{})
			if strings.Contains(path, "pass_protected") {
				wantRefusal(t, err, "encrypted")
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			rows, err := readAll(book, "", 0)
			if err != nil {
				t.Fatal(err)
			}
			described, err := os.ReadFile(strings.TrimSuffix(path, "xlsx") + "json")
			if err == nil {
				compareWithJSON(t, book.rows.Sheet(), rows, described)
			} else if len(rows) == 0 {
				t.Error("no rows were read")
			}
		})
	}
}

func compareWithJSON(t *testing.T, sheet string, rows []Row, described []byte) {
	var want struct {
		Sheet string
		Cells map[string]any
	}
	if err := json.Unmarshal(described, &want); err != nil {
		t.Fatal(err)
	}
	if sheet != want.Sheet {
		t.Errorf("the sheet is %q, want %q", sheet, want.Sheet)
	}
	for _, row := range rows {
		for _, cell := range row.Cells {
			at := reference(row, cell)
			wanted := want.Cells[at]
			if n, ok := wanted.(float64); ok {
				wanted = round(n)
			}
			if got := asJSON(cell); !reflect.DeepEqual(got, wanted) {
				t.Errorf("%s is %#v, want %#v", at, got, wanted)
			}
			delete(want.Cells, at)
		}
	}
	if len(want.Cells) > 0 {
		t.Errorf("these were not read: %v", want.Cells)
	}
}

func asJSON(cell Cell) any {
	switch cell.Kind {
	case Number:
		return cell.Number
	case Bool:
		return cell.Number == 1
	case Date:
		if len(cell.Text) == len(time.DateOnly) && cell.Text[4] == '-' {
			return map[string]any{"date": cell.String()}
		}
		return map[string]any{"date": cell.Time.Format("2006-01-02T15:04:05")}
	case Clock:
		return map[string]any{"date": cell.String()}
	case Duration:
		return map[string]any{"seconds": cell.Duration.Seconds()}
	case Error:
		return map[string]any{"error": cell.Text}
	}
	return cell.Text
}

func BenchmarkRows(b *testing.B) {
	const n = 50_000
	book, err := open(b, withRows(manyRows(n)).zipped(zip.Deflate), Limits{})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		rows, err := book.Rows("", 0)
		for err == nil {
			_, err = rows.Next()
		}
	}
	b.ReportMetric(float64(b.N*n)/b.Elapsed().Seconds(), "rows/s")
}
