package rowwrite

import (
	"database/sql"
	"math"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/table/csv/csvwrite"
)

func TestStructFieldsBecomeCells(t *testing.T) {
	type base struct {
		ID int64 `csv:"id,optional"`
	}
	type row struct {
		base
		Name    string
		Pay     float64
		Rate    float32
		Active  bool
		Boss    *uint
		Seen    time.Time
		Hired   *time.Time `layout:"Jan 2, 2006"`
		Shift   time.Duration
		Addr    netip.Addr
		Note    sql.NullString
		Level   sql.Null[int]
		Break   sql.Null[time.Duration]
		Skipped []int `csv:"-"`
		_       int
	}
	columns, err := NewStruct(csvwrite.Format{}, reflect.TypeFor[row]())
	if err != nil {
		t.Fatal(err)
	}
	day := time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)
	got := csvwrite.Format{}.AppendRow(nil, columns.Names...)
	for _, r := range []row{
		{base: base{-9007199254740993}, Name: "=1", Pay: -2.5e7, Rate: 0.1, Active: true, Boss: new(uint(7)), Seen: day, Hired: &day, Shift: time.Hour,
			Addr: netip.IPv6Loopback(), Note: sql.NullString{String: "@x", Valid: true}, Level: sql.Null[int]{V: -3, Valid: true},
			Break: sql.Null[time.Duration]{V: time.Minute, Valid: true}},
		{Pay: math.Inf(-1), Seen: time.Date(1800, 1, 1, 0, 0, 0, 0, time.FixedZone("LMT", 61))},
	} {
		if got, err = columns.AppendRow(got, reflect.ValueOf(&r).Elem()); err != nil {
			t.Fatal(err)
		}
	}
	const want = `id,Name,Pay,Rate,Active,Boss,Seen,Hired,Shift,Addr,Note,Level,Break
-9007199254740993,"'=1",-25000000,0.1,true,7,2024-03-04T00:00:00Z,"Mar 4, 2024",1h0m0s,::1,"'@x",-3,1m0s
0,,"'-Inf",0,false,,1799-12-31T23:58:59Z,,0s,,,,
`
	if string(got) != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTypesThatMakeNoRowAreNamed(t *testing.T) {
	type hidden struct{ Name string }
	for want, typ := range map[string]reflect.Type{
		"an embedded pointer":            reflect.TypeFor[struct{ *hidden }](),
		"no exported fields":             reflect.TypeFor[struct{ _ int }](),
		"Tags: a cell cannot hold []int": reflect.TypeFor[struct{ Tags []int }](),
	} {
		if _, err := NewStruct(csvwrite.Format{}, typ); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: %v", typ, err)
		}
	}
}
