package codec

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"net"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// secret is in the values of these tests, and must be in none of their errors.
const secret = "4711"

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
		t.Errorf("got the error %v, want one that says %s and quotes no value", err, want)
	}
}

type (
	hidden    struct{ N int }
	writeOnly int
	readOnly  int
	// masked is a password as people keep it out of their logs.
	masked struct{ text string }
	// day drops the time of day.
	day time.Time
	// cents has several forms for one amount.
	cents struct{ units, scale int }
	// colour has no name for its zero value.
	colour int
	// stamped embeds a time, and writes its other field too.
	stamped struct {
		time.Time
		By string
	}
	// span counts as zero whenever it is empty.
	span struct{ From, To int }
	// lower is a key that loses its case.
	lower string
	// maybe is null unless it is valid.
	maybe struct{ sql.NullBool }
)

func (writeOnly) MarshalJSON() ([]byte, error) { return []byte(`"x"`), nil }
func (*readOnly) UnmarshalText([]byte) error   { return nil }

func (masked) MarshalText() ([]byte, error)       { return []byte("***"), nil }
func (m *masked) UnmarshalText(text []byte) error { m.text = string(text); return nil }

func (d day) MarshalText() ([]byte, error) { return []byte(time.Time(d).Format(time.DateOnly)), nil }
func (d *day) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(time.DateOnly, string(text))
	*d = day(parsed)
	return err
}

func (c cents) Cmp(other cents) int              { return c.units*c.scale - other.units*other.scale }
func (c cents) MarshalJSON() ([]byte, error)     { return json.Marshal(c.units * c.scale) }
func (c *cents) UnmarshalJSON(text []byte) error { c.scale = 1; return json.Unmarshal(text, &c.units) }

func (c colour) MarshalText() ([]byte, error) {
	if c != 1 {
		return nil, fmt.Errorf("no colour %d", int(c))
	}
	return []byte("red"), nil
}
func (c *colour) UnmarshalText([]byte) error { *c = 1; return nil }

func (s stamped) MarshalJSON() ([]byte, error) { return json.Marshal([]any{s.Time, s.By}) }
func (s *stamped) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &[]any{&s.Time, &s.By})
}

func (s span) IsZero() bool { return s.From == s.To }

func (l *lower) UnmarshalText(text []byte) error {
	*l = lower(strings.ToLower(string(text)))
	return nil
}

func (m maybe) MarshalJSON() ([]byte, error) {
	if !m.Valid {
		return []byte("null"), nil
	}
	return json.Marshal(m.Bool)
}

func (m *maybe) UnmarshalJSON(text []byte) error {
	m.Valid = string(text) != "null"
	return json.Unmarshal(text, &m.Bool)
}

func refusedType[A any](t *testing.T, want string) {
	t.Helper()
	_, err := NewArgs[A]()
	wantError(t, err, want)
	wantError(t, CheckType[A](), want)
}

func TestTypesThatWouldNotArriveAreRefused(t *testing.T) {
	type Other struct{ Inner string }
	type Loop struct{ *Loop }
	refusedType[struct{ count int }](t, "field count")
	refusedType[struct{ A []map[string]*struct{ b int } }](t, `field "A": JSON would drop the field b`)
	refusedType[struct{ writeOnly, N int }](t, "field writeOnly")
	refusedType[struct{ E error }](t, `field "E"`)
	refusedType[struct{ C chan int }](t, `field "C"`)
	refusedType[struct{ F func() }](t, `field "F"`)
	refusedType[[]complex128](t, "complex128")
	refusedType[struct {
		A int `json:"B"`
		B int
	}](t, `both named "B"`)
	refusedType[struct {
		Embedded
		Other
	}](t, `both named "Inner"`)
	refusedType[struct {
		*Embedded
		Inner int
	}](t, `both named "Inner"`)
	refusedType[Loop](t, "give it a name")
	refusedType[struct{ *hidden }](t, "export that type")
	refusedType[struct{ W writeOnly }](t, "give it UnmarshalJSON")
	refusedType[struct{ R readOnly }](t, "give it MarshalText")
	refusedType[struct {
		time.Time
		Note string
	}](t, "drop the field Note")
	refusedType[struct {
		*big.Int
		Unit string
	}](t, "drop the field Unit")
	refusedType[map[float64]int](t, "keys of type float64")
	refusedType[map[hidden]int](t, "keys of type")
	refusedType[map[any]int](t, "keys of type")
	refusedType[map[*netip.Addr]int](t, "keys of type")
}

func TestCheckTypeRefusesEveryInterface(t *testing.T) {
	wantError(t, CheckType[map[string]any](), "use a concrete type")
}

func arrives[A any](t *testing.T, value A) {
	t.Helper()
	args := mustArgs[A](t)
	want, _ := json.Marshal(&value)
	text, err := args.Encode(&value)
	if err != nil || string(text) != string(want) {
		t.Errorf("a %T is written as %s, %v; want %s", value, text, err, want)
		return
	}
	var back A
	err = args.Decode(string(text), &back)
	if again, _ := json.Marshal(&back); err != nil || string(again) != string(text) {
		t.Errorf("%s came back as %s, %v", text, again, err)
	}
}

func TestOrdinaryValuesArrive(t *testing.T) {
	huge, _ := new(big.Int).SetString("123456789012345678901234567890", 10)
	arrives(t, everything{})
	arrives(t, everything{Embedded: &Embedded{}, Name: "\ufffd \\ufffd", Raw: []byte(`{ "a": "<" }`), At: time.Now(), Big: huge, List: []everything{}})
	arrives(t, struct{ N big.Int }{*new(big.Int).Sub(huge, huge)})
	arrives(t, big.NewRat(2, 6))
	arrives(t, cents{3, 100})
	arrives(t, []netip.Addr{{}, netip.MustParseAddr("fe80::1%eth0")})
	arrives(t, []net.IP{nil, {192, 0, 2, 1}})
	arrives(t, regexp.MustCompile(`^a+(b|c)$`))
	arrives(t, map[slog.Level]time.Duration{slog.LevelWarn: time.Hour})
	arrives(t, map[time.Time]time.Time{time.Now(): time.Now().In(time.FixedZone("", 3600))})
	arrives(t, sql.Null[sql.NullTime]{V: sql.NullTime{Time: time.Now(), Valid: true}})
	arrives(t, map[string]any{"a": 1.5, "id": float64(1 << 60), "b": []any{nil, "c", true, map[string]any{}}})
	arrives(t, day(time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)))
	arrives(t, stamped{time.Now(), "ada"})
	arrives(t, struct{ time.Time }{time.Now()})
	arrives(t, (*hidden)(nil))
	arrives(t, struct {
		hidden
		_     int
		Log   chan string `json:"-"`
		ID    int
		Id    int
		A     colour    `json:",omitempty"`
		B     colour    `json:",omitzero"`
		Span  span      `json:",omitzero"`
		Until time.Time `json:",omitzero"`
	}{ID: 1, Id: 2, Until: time.Time{}.Local()})
}

func refusedValue[A any](t *testing.T, value A, want string) {
	t.Helper()
	type outer struct {
		In []A `json:"in"`
	}
	_, err := mustArgs[outer](t).Encode(&outer{[]A{value}})
	wantError(t, err, `field "in`)
	wantError(t, err, want)
}

func TestValuesThatWouldChangeAreRefused(t *testing.T) {
	type Options struct {
		Dry bool `json:",omitempty"`
	}
	loop := &everything{}
	loop.Next = loop
	refusedValue(t, everything{Name: secret + "\xff"}, `"in.name": text must be valid UTF-8`)
	refusedValue(t, map[string]int{secret + "\xff": 1}, "UTF-8")
	refusedValue[any](t, []any{secret + "\xff"}, "UTF-8")
	refusedValue(t, everything{Ratio: math.NaN()}, `"in.Ratio": JSON holds only finite`)
	refusedValue(t, float32(math.Inf(1)), "finite")
	refusedValue(t, map[string]any{secret: 4711}, "type int in an interface")
	refusedValue[any](t, []string{}, "type []string in an interface")
	refusedValue[any](t, []any(nil), "nil interface")
	refusedValue(t, new(*int), "nil pointer")
	refusedValue(t, new([]int), "nil pointer")
	refusedValue(t, new(maybe), "nil pointer")
	refusedValue(t, masked{secret}, "another value")
	refusedValue(t, day(time.Unix(4711, 0)), "another value")
	refusedValue(t, map[string]big.Int{"a": *big.NewInt(4711)}, "big.Int")
	refusedValue(t, map[lower]int{"A": 1}, "a key of type")
	refusedValue(t, colour(4711), "cannot be written")
	refusedValue(t, json.Number(secret+"x"), "cannot be written")
	refusedValue(t, json.RawMessage(secret+"x"), "cannot be written")
	refusedValue(t, time.Date(14711, 1, 1, 0, 0, 0, 0, time.UTC), "cannot be written")
	refusedValue(t, time.Now().In(time.FixedZone("LMT", 1172)), "another instant")
	refusedValue(t, struct{ *Options }{&Options{}}, "would arrive as nil")
	refusedValue(t, loop, "holds itself")
	refusedValue(t, struct {
		S span `json:",omitzero"`
	}{span{4711, 4711}}, "omitzero")
	refusedValue(t, struct {
		At *time.Time `json:",omitzero"`
	}{new(time.Time)}, "omitzero")
}

func TestSaveRefusesWhatWouldChange(t *testing.T) {
	_, err := Save(masked{secret})
	wantError(t, err, "another value")
}

type line struct {
	SKU string `json:"sku"`
}

type order struct {
	Tenant string          `json:"tenant"`
	Count  int8            `json:"count,omitempty"`
	Quoted int             `json:"quoted,string,omitempty"`
	Lines  []line          `json:"lines,omitempty"`
	ByID   map[int]*line   `json:"byID,omitempty"`
	Pair   [2]int          `json:"pair,omitzero"`
	At     time.Time       `json:"at,omitzero"`
	Extra  any             `json:"extra,omitempty"`
	Raw    json.RawMessage `json:"raw,omitempty"`
	Local  int             `json:"-"`
}

func TestStoredValuesWithNoPlaceFail(t *testing.T) {
	args := mustArgs[order](t, "old.a", "lines.price")
	for text, want := range map[string]string{
		`{"company":"4711"}`:                 `field "company": it holds a value`,
		`{"dry_run":true}`:                   `field "dry_run"`,
		`{"Local":4711}`:                     `field "Local"`,
		`{"new":[0]}`:                        `field "new"`,
		`{"new":"0"}`:                        `field "new"`,
		`{"new":0.001}`:                      `field "new"`,
		`{"new":{"4711":{"b":1}}}`:           `field "new"`,
		`{"old":{"a":1,"b":4711}}`:           `field "old"`,
		`{"price":4711}`:                     `field "price"`,
		`{"lines":[{},{"tax":4711}]}`:        `field "lines.tax"`,
		`{"byID":{"4711":{"tax":1}}}`:        `field "byID.tax"`,
		`{"byID":{"4711":{},"04711":{}}}`:    `field "byID": it has one key twice`,
		`{"byID":{"x4711":{}}}`:              `field "byID": it has a key`,
		`{"extra":[{"4711":1,"4711":2}]}`:    `field "extra": it has one key twice`,
		`{"extra":{"id":-9007199254744711}}`: `field "extra": it holds an integer`,
		`{"pair":[1,2,4711]}`:                `field "pair": it has 3 elements`,
		`{"tenant":"a","Tenant":"4711"}`:     `field "Tenant"`,
		`{"TENANT":"4711","tenant":""}`:      `field "TENANT"`,
		`{"tenant":"4711","tenant":"b"}`:     `field "tenant"`,
		`{"count":4711}`:                     `field "count": it holds a number that cannot be read as int8`,
		`{"quoted":"1","at":"4711"}`:         `field "at": it holds text`,
		`{"quoted":"x4711"}`:                 `field "quoted"`,
		`{"lines":[{"sku":4711}]}`:           `field "lines.sku"`,
		`[4711]`:                             "a list that cannot be read",
		`{"tenant":4711x}`:                   "not JSON",
		``:                                   "not JSON",
		`{"a":` + strings.Repeat("[", 1<<20): "not JSON",
	} {
		wantError(t, args.Decode(text, new(order)), want)
	}
}

func TestZerosAndRetiredFieldsAreDropped(t *testing.T) {
	args := mustArgs[order](t, "company", "old.a", "lines.price", "byID.price", "COUNT")
	for text, want := range map[string]string{
		`{"a":null,"b":false,"c":-0.0e5,"d":"","e":[ ],"f":{"g":{"h":0}},"i":"0001-01-01T00:00:00Z"}`: `{"tenant":""}`,

		`{"tenant":"a","company":"b","old":{"a":1,"b":0}}`: `{"tenant":"a"}`,
		`{"lines":[{"sku":"a","price":5}]}`:                `{"tenant":"","lines":[{"sku":"a"}]}`,
		`{"byID":{"1":{"price":5}}}`:                       `{"tenant":"","byID":{"1":{"sku":""}}}`,
		`{"pair":[1,2,0]}`:                                 `{"tenant":"","pair":[1,2]}`,
		`{"Tenant":"a"}`:                                   `{"tenant":"a"}`,
		`{"t\u0065nant":"a","TENANT":""}`:                  `{"tenant":"a"}`,
		`{"COUNT":5}`:                                      `{"tenant":""}`,
		`{"raw":{"a":1,"a":2},"b":0}`:                      `{"tenant":"","raw":{"a":1,"a":2}}`,
	} {
		got := order{Count: 9}
		err := args.Decode(text, &got)
		if again, _ := json.Marshal(got); err != nil || string(again) != want {
			t.Errorf("%s is read as %s, %v; want %s", text, again, err, want)
		}
	}
}

func TestAFieldCannotBeRetiredWhileItIsThere(t *testing.T) {
	for _, name := range []string{"tenant", "lines", "lines.sku", "byID.sku"} {
		_, err := NewArgs[*order](name)
		wantError(t, err, "is still a field")
	}
	_, err := NewArgs[order]("")
	wantError(t, err, "empty")
}

func TestFieldsAreListedByWhatTheyAllow(t *testing.T) {
	args := mustArgs[*struct {
		hidden
		*Embedded
		Name  string `json:"name"`
		Limit *int
		Note  string `json:",omitempty"`
		At    time.Time
		Any   any `json:",omitzero"`
		Flag  maybe
		Local int `json:"-"`
	}](t)
	for _, c := range []struct{ got, want []string }{
		{args.Fields(), []string{"N", "Inner", "name", "Limit", "Note", "At", "Any", "Flag"}},
		{missingFrom(args.Outline(), `{}`), []string{"N", "name", "At", "Flag"}},
		{args.Nullable(), []string{"Limit", "Any" + Untyped, "Flag"}},
		{mustArgs[map[string]int](t).Nullable(), []string{EveryEntry}},
		{mustArgs[*int](t).Nullable(), []string{Whole}},
		{mustArgs[any](t).Nullable(), []string{Whole + Untyped, EveryEntry}},
		{mustArgs[string](t).Nullable(), nil},
		{mustArgs[time.Time](t).Fields(), nil},
		{mustArgs[struct{}](t).Fields(), nil},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

var errInvalid = errors.New("invalid")

type (
	byValue   struct{}
	byPointer struct{}
)

func (byValue) Validate() error    { return errInvalid }
func (*byPointer) Validate() error { return errInvalid }

func validate[A any](t *testing.T, value A) error { return mustArgs[A](t).Validate(&value) }

func TestValidateFindsTheMethod(t *testing.T) {
	errs := []error{validate(t, byValue{}), validate(t, &byValue{}), validate(t, byPointer{}), validate(t, &byPointer{})}
	if slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, errInvalid) }) {
		t.Errorf("got %v, want the method's error from each", errs)
	}
	wantError(t, validate[*byValue](t, nil), "nil")
	if err := errors.Join(validate(t, 1), validate[*line](t, nil), validate[any](t, nil)); err != nil {
		t.Error(err)
	}
}
