package csvread

import (
	"database/sql"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/baton/baton/internal/table/locale"
)

type identity struct {
	ID   uint16
	Name string
}

type person struct {
	identity
	HiredOn time.Time
	Active  bool
	Bonus   *float64
	Host    netip.Addr `csv:"ip,optional"`
	Ignored chan int   `csv:"-"`
}

func TestColumnsAreMatchedByName(t *testing.T) {
	want := []person{
		{identity: identity{1, "Zoë\n\uFA19"}, HiredOn: time.Date(2019, 4, 15, 0, 0, 0, 0, time.UTC), Active: true, Bonus: new(2.5)},
		{identity: identity{2, ""}, HiredOn: time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)},
	}
	for _, content := range []string{
		"id,name,hired_on,active,bonus\n1,\"Zoë\n\uFA19\",2019-04-15,true,2.5\n2,,2020-01-02,false,\n",
		"Name;Staff list;;;;;\n\n Bonus ;x;x;ACTIVE;Hired On*;Name;ＩＤ\n 2,5 ;;;Yes;15/04/2019;\" Zoe\u0308\r\n\uFA19\";1.0\n;;;0;2 Jan 2020;;2\n",
	} {
		got := mustRead[person](t, content, Options{})
		equal(t, got.Rows, want)
		equal(t, got.Problems, nil)
	}
	equal(t, mustRead[identity](t, "1,Ann,x\n2,Bo,y\n", Options{NoHeader: true}).Rows, []identity{{1, "Ann"}, {2, "Bo"}})
}

func TestEmptyCellsLeaveOptionalFieldsUnset(t *testing.T) {
	type row struct {
		Code  string `csv:",verbatim"`
		Age   sql.Null[int]
		Note  sql.NullString
		Break time.Duration `csv:",optional"`
	}
	equal(t, mustRead[row](t, "code,age,note,break\n a ,0,x,1h\nb,,,\n", Options{}).Rows, []row{
		{" a ", sql.Null[int]{Valid: true}, sql.NullString{String: "x", Valid: true}, time.Hour}, {Code: "b"},
	})
}

func TestEveryBadCellIsReportedInTheOrderOfTheFile(t *testing.T) {
	got := mustRead[person](t, "IP,bonus,active,hired_on,name,id\nhere,lots,maybe,,Ann,70000\n::1,,y,2020-01-02,Bo,2\n", Options{})
	equal(t, got.Problems, []string{"2 IP invalid", "2 bonus invalid_number", "2 active invalid_boolean", "2 hired_on required", "2 id invalid_number.range"})
	equal(t, got.Rows[0].Host, netip.IPv6Loopback())
}

func TestWrongHeaderFailsBeforeTheFirstRow(t *testing.T) {
	_, err := read[identity](t, "id,surname\n1,Ann\n", Options{})
	wantRefusal(t, err, `"Name" is missing`, "id,surname")
	_, err = read[identity](t, "id,name,NAME\n1,Ann,Bo\n", Options{})
	wantRefusal(t, err, `"Name" twice`, "2 and 3")
	_, err = read[identity](t, "1\n2\n", Options{NoHeader: true})
	wantRefusal(t, err, `"Name" is missing`)
	_, err = read[struct{ Tags []string }](t, "tags\nx\n", Options{})
	wantRefusal(t, err, "Tags", "TextUnmarshaler")
}

// checkColumn reads cells, divided by |, as one column. It expects each one's
// value, or the code of its problem.
func checkColumn[T any](t *testing.T, cells, want string, o Options, format func(T) string) {
	t.Helper()
	o.Separator = '\t'
	got := mustRead[T](t, "v\n"+strings.ReplaceAll(cells, "|", "\n"), o)
	var outcomes []string
	for _, cursor := range got.cursors {
		if len(got.Problems) > 0 && strings.HasPrefix(got.Problems[0], fmt.Sprint(cursor.Row, " ")) {
			outcomes, got.Problems = append(outcomes, strings.Fields(got.Problems[0])[2]), got.Problems[1:]
		} else {
			outcomes, got.Rows = append(outcomes, format(got.Rows[0])), got.Rows[1:]
		}
	}
	if outcome := strings.Join(outcomes, "|"); outcome != want {
		t.Errorf("%s\ngot  %s\nwant %s", cells, outcome, want)
	}
}

func bare[T any](v T) string { return strings.Trim(fmt.Sprint(v), "{}") }

func TestNumbersAreReadAsTheirColumnSpellsThem(t *testing.T) {
	for cells, want := range map[string]string{
		"1,234|5":                       "ambiguous_number|5",
		"1.234|5":                       "ambiguous_number|5",
		"1,234|1.234|2.5":               "ambiguous_number|ambiguous_number|2.5",
		"1,234|1.234|2.5|3.5|0.125":     "1234|1.234|2.5|3.5|0.125",
		"1,234|1.234|2,5|3,5|1.000.000": "1.234|1234|2.5|3.5|1e+06",
		"1,234|2.5|2.5|2.5":             "ambiguous_number|2.5|2.5|2.5",
		"1,234|1.5|2.5|3.5|4.5|5,5":     "1234|1.5|2.5|3.5|4.5|invalid_number.needs_point",
		"$400.00|($30.00)|$(0.25)|+ $12.00|- $18.50|640.00-|$5-": "400|-30|-0.25|12|-18.5|-640|-5",
		"(-5)|-5-|5,-|$5$|1e+-5|1e-999":                          strings.Repeat("invalid_number|", 5) + "invalid_number.range",
		"€1|R$ 2,5|-R$ 3":                                        "invalid_number.currency|2.5|-3",
		"2.5|2,5|1,234":                                          "2.5|2.5|ambiguous_number",
		"1\u00a0234,5|1.234,5|,5":                                "1234.5|1234.5|0.5",
		"1'234.5|1,23,456|1,2,3|12 34":                           "1234.5|123456|invalid_number|invalid_number",
		"5.2E+04|+3|−4|(5.5)|５２．５":                               "52000|3|-4|-5.5|52.5",
		"$5|-$6|$-7|8|9 €":                                       "5|-6|-7|8|invalid_number.currency",
		"NaN|Inf|0x10|1_000|-|5%|1e999":                          strings.Repeat("invalid_number|", 6) + "invalid_number.range",
	} {
		checkColumn(t, cells, want, Options{}, bare[struct{ V float64 }])
	}
	checkColumn(t, "1,234|2.5", "1.234|invalid_number.needs_comma", Options{DecimalMark: ','}, bare[struct{ V float64 }])
	checkColumn(t, "9007199254740993|12.0|1.2E+01|007|12.5|1.23457E+11|9223372036854775808",
		"9007199254740993|12|12|7|invalid_number.fraction|invalid_number.lost_digits|invalid_number.range", Options{}, bare[struct{ V int64 }])
	checkColumn(t, "1.234,50|x|1E-05|-1,25e1|1.23457E+11", "1234.50|invalid_number|0.00001|-12.5|invalid_number.lost_digits", Options{}, bare[struct {
		V string `csv:",number"`
	}])
}

func TestDatesAreReadAsTheirColumnSpellsThem(t *testing.T) {
	type row struct{ V time.Time }
	format := func(r row) string { return strings.TrimSuffix(r.V.Format(time.RFC3339), "T00:00:00Z") }
	for cells, want := range map[string]string{
		"03/04/2024|05/05/2024|2024-01-31":                                      "ambiguous_date|2024-05-05|2024-01-31",
		"03/04/2024|31.01.2024":                                                 "ambiguous_date|2024-01-31",
		"03/04/2024|31.01.2024|13.1.2024|14.1.2024":                             "2024-04-03|2024-01-31|2024-01-13|2024-01-14",
		"03/04/2024|1/31/2024|1/13/2024|1/14/2024":                              "2024-03-04|2024-01-31|2024-01-13|2024-01-14",
		"2024-05-17-06:00|2015-03-22Z|2024-05-17+09:00":                         "2024-05-17T00:00:00-06:00|2015-03-22|2024-05-17T00:00:00+09:00",
		"17/05/2024-06:00|2024-05-17-18:30|17/05/2024 - 06:00":                  "invalid_date.time|invalid_date.time|2024-05-17T06:00:00Z",
		"2024-03-04 오후 3:04:05|2024/3/4 午前9:05":                                 "2024-03-04T15:04:05Z|2024-03-04T09:05:00Z",
		"03/04/2024|1/31/2024|31/1/2024":                                        "ambiguous_date|2024-01-31|2024-01-31",
		"2024/3/4|20240304|2024年3月4日|2024. 3. 4.":                               "2024-03-04|2024-03-04|2024-03-04|2024-03-04",
		"4 Mar 2024|Monday, March 4th, 2024|04MAR2024":                          "2024-03-04|2024-03-04|2024-03-04",
		"2023-02-29|2024-13-01|45000|soon|4 Mar":                                "invalid_date|invalid_date|invalid_date.day_number|invalid_date|invalid_date",
		"4-Mar-24|31/12/99":                                                     "ambiguous_date.century|ambiguous_date.century",
		"2024-03-04 9:05|Mar 4, 2024 1:02:03 pm":                                "2024-03-04T09:05:00Z|2024-03-04T13:02:03Z",
		"2024-03-04T09:05:00-07:00|2024-03-04 09:05:00+09|2024-03-04 09:05 CST": "2024-03-04T09:05:00-07:00|2024-03-04T09:05:00+09:00|invalid_date.time",
	} {
		checkColumn(t, cells, want, Options{}, format)
	}
	checkColumn(t, "03/04/2024|1/31/2024", "2024-04-03|invalid_date.order", Options{DateOrder: locale.DayFirst}, format)
	checkColumn(t, "4-Mar-24|31/12/99|13/12/98|14/12/97|01/02/49", "2024-03-04|1999-12-31|1998-12-13|1997-12-14|2049-02-01", Options{EarliestYear: 1950}, format)
	checkColumn(t, "99/12/31|98/12/30|97/12/29|24年1月5日|24/01/15", strings.Repeat("ambiguous_date.year_first|", 4)+"ambiguous_date", Options{EarliestYear: 1950}, format)
	checkColumn(t, "24-Jan-05|24/01/05|4-Mar-24|4-Mar-2024", "2024-01-05|2024-01-05|invalid_date.order|2024-03-04", Options{DateOrder: locale.YearFirst, EarliestYear: 1970}, format)
	checkColumn(t, "24-Jan-05|24/01/05|24年1月5日", "ambiguous_date|2024-01-05|2024-01-05", Options{Locale: "ja", EarliestYear: 1970}, format)
	newYork, _ := time.LoadLocation("America/New_York")
	checkColumn(t, "2024-03-10 02:10|2024-11-03 01:30|2024-11-03 01:30-05:00|2024-03-10 03:00|2024-05-17-06:00",
		"invalid_date.skipped_time|ambiguous_date.repeated_time|2024-11-03T01:30:00-05:00|2024-03-10T03:00:00-04:00|2024-05-17T00:00:00-06:00", Options{Location: newYork}, format)
	apia, _ := time.LoadLocation("Pacific/Apia") // skipped that whole day
	checkColumn(t, "2011-12-30", "invalid_date.skipped_time", Options{Location: apia}, format)
	saoPaulo, _ := time.LoadLocation("America/Sao_Paulo") // had no midnight on that day
	checkColumn(t, "2018-11-04", "2018-11-04T01:00:00-02:00", Options{Location: saoPaulo}, format)
}

func TestAmbiguityNamesTheOptionThatSettlesIt(t *testing.T) {
	got := mustRead[struct {
		On  time.Time
		Pay float64
	}](t, "on;pay\n03/04/2024;1,234\n", Options{})
	equal(t, got.messages, `"03/04/2024" could be 3 April 2024 or 4 March 2024: set DateOrder
"1,234" could be 1234 or 1.234: set DecimalMark
`)
}
