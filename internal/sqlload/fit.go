package sqlload

import (
	"encoding/hex"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/internal/sqlstore"
)

// fits is the cause of no refusal.
const fits sqlstore.Cause = ""

// fit returns a value in the one form that its column's class has. If the column would cut it or read
// something else into it, fit says why instead.
func (c *column) fit(v value) (value, sqlstore.Cause) {
	if v.kind == null {
		return v, fits
	}
	if c.cast != "" && c.class != bytesClass && strings.IndexByte(v.text, 0) >= 0 { // PostgreSQL's texts end there
		return v, sqlstore.Invalid
	}
	switch c.class {
	case textClass:
		return c.fitText(v)
	case integerClass:
		return c.fitInteger(v)
	case floatClass:
		return c.fitFloat(v)
	case decimalClass:
		return c.fitDecimal(v)
	case boolClass:
		return fitBool(v)
	case dateClass:
		return fitDate(v)
	case wallClass, instantClass:
		return c.fitTime(v)
	case clockClass:
		return c.fitClock(v)
	case uuidClass:
		return fitUUID(v)
	case bytesClass:
		return c.fitBytes(v)
	case arrayClass:
		return c.fitArray(v)
	case looseClass:
		return v, unless(v.kind != text || staysText(v.text), sqlstore.Invalid)
	}
	if c.choices != nil {
		return c.fitChoice(textValue(v.String()))
	}
	return v, unless(v.kind != float || !math.IsNaN(v.float()), sqlstore.Invalid)
}

func unless(ok bool, cause sqlstore.Cause) sqlstore.Cause {
	if ok {
		return fits
	}
	return cause
}

// fitText checks the length itself, since databases drop spaces that are past it.
func (c *column) fitText(v value) (value, sqlstore.Cause) {
	if v.kind != text {
		v = textValue(v.String())
	}
	if !utf8.ValidString(v.text) {
		return v, sqlstore.Invalid
	}
	return v, unless(len(v.text) <= c.maxBytes && (len(v.text) <= c.length || utf8.RuneCountInString(v.text) <= c.length), sqlstore.TooLong)
}

func (c *column) fitBytes(v value) (value, sqlstore.Cause) {
	if v.kind != bytes && v.kind != text || c.padded && len(v.text) < c.maxBytes {
		return v, sqlstore.Invalid
	}
	return value{kind: bytes, text: v.text}, unless(len(v.text) <= c.maxBytes, sqlstore.TooLong)
}

func (c *column) fitChoice(v value) (value, sqlstore.Cause) {
	chosen := []string{v.text}
	if c.several {
		chosen = strings.FieldsFunc(v.text, func(r rune) bool { return r == ',' })
	}
	return v, unless(!slices.ContainsFunc(chosen, func(name string) bool { return !slices.Contains(c.choices, name) }), sqlstore.Invalid)
}

var (
	arrayElement = regexp.MustCompile(`(?s)"((?:[^"\\]|\\.)*)"|([^{},"\s](?:[^{},"]*[^{},"\s])?)`)
	arrayEscape  = regexp.MustCompile(`(?s)\\(.)`)
)

// fitArray checks each element of an array's text. The database checks the rest of its syntax.
func (c *column) fitArray(v value) (value, sqlstore.Cause) {
	for _, match := range arrayElement.FindAllStringSubmatch(v.text, -1) {
		if strings.EqualFold(match[2], "NULL") {
			continue
		}
		if _, cause := c.element.fit(textValue(arrayEscape.ReplaceAllString(match[1]+match[2], "$1"))); cause != fits {
			return v, cause
		}
	}
	return v, unless(v.kind == text || v.kind == bytes, sqlstore.Invalid)
}

func (c *column) fitInteger(v value) (value, sqlstore.Cause) {
	if v.kind != integer && v.kind != boolean && v.kind != duration {
		d, ok := decimalOf(v)
		if !ok {
			return v, sqlstore.Invalid
		}
		if d.places() > 0 {
			return v, sqlstore.TooPrecise
		}
		var err error
		if v.number, err = strconv.ParseInt(d.sign+"0"+d.whole, 10, 64); err != nil {
			_, err = strconv.ParseUint(d.sign+d.whole, 10, 64)
			return textValue(d.whole), unless(err == nil && c.unsigned64, sqlstore.OutOfRange)
		}
	}
	inRange := c.min <= v.number && v.number <= c.max && (v.number != 0 || !c.zeroIsNext)
	return value{kind: integer, number: v.number}, unless(inRange, sqlstore.OutOfRange)
}

// fitFloat takes a number whose digits the column would give back.
func (c *column) fitFloat(v value) (value, sqlstore.Cause) {
	if v.kind == float && !c.single && c.places == unbounded {
		return v, unless(!math.IsNaN(v.float()) && !math.IsInf(v.float(), 0), sqlstore.Invalid)
	}
	given, ok := decimalOf(v)
	if !ok {
		return v, sqlstore.Invalid
	}
	f, _ := strconv.ParseFloat(given.String(), 64) // one that is too large is infinite
	if c.single {
		f = widened(f)
	}
	stored, finite := decimalOf(floatValue(f))
	if !finite || len(stored.whole) > c.whole {
		return v, sqlstore.OutOfRange
	}
	return floatValue(f), unless(stored.equals(given) && given.places() <= c.places, sqlstore.TooPrecise)
}

func (c *column) fitDecimal(v value) (value, sqlstore.Cause) {
	d, ok := decimalOf(v)
	switch {
	case !ok:
		return v, sqlstore.Invalid
	case d.isZero():
	case len(d.whole) > max(c.whole, 0) || len(d.whole) > maxDigits:
		return v, sqlstore.OutOfRange
	case d.places() > c.places || len(d.fraction) > maxDigits || c.significant < unbounded && d.significant() > c.significant:
		return v, sqlstore.TooPrecise
	}
	return textValue(d.String()), fits
}

func fitBool(v value) (value, sqlstore.Cause) {
	if v.kind == boolean {
		return v, fits
	}
	b, err := strconv.ParseBool(v.String())
	return boolValue(b), unless(err == nil, sqlstore.Invalid)
}

const microsInDay = 24 * 3600 * 1e6

// fitDate returns the day's start in UTC. A text must be in ISO's order, since databases guess at any other.
func fitDate(v value) (value, sqlstore.Cause) {
	if v.kind != instant {
		t, err := time.Parse(time.DateOnly, v.text)
		return instantValue(t), unless(err == nil && t.Year() > 0, sqlstore.Invalid)
	}
	sinceMidnight := (v.wall()%microsInDay + microsInDay) % microsInDay
	if sinceMidnight != 0 && !v.startsDay {
		return v, sqlstore.TooPrecise
	}
	return value{kind: instant, number: v.wall() - sinceMidnight}, inYears(v)
}

var firstMicro, lastMicro = time.Time{}.UnixMicro(), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() - 1

func inYears(v value) sqlstore.Cause {
	return unless(firstMicro <= v.wall() && v.wall() <= lastMicro, sqlstore.OutOfRange)
}

func (c *column) fitTime(v value) (value, sqlstore.Cause) {
	if v.kind != instant {
		t, err := c.parseTime(strings.Replace(v.text, "T", " ", 1))
		if err != nil {
			return v, sqlstore.Invalid
		}
		v = instantValue(t)
	}
	if c.places < 6 && v.number%int64(math.Pow10(6-c.places)) != 0 {
		return v, sqlstore.TooPrecise
	}
	if c.noZeroTime && v.number == firstMicro {
		return v, sqlstore.OutOfRange
	}
	if c.class == wallClass {
		v = value{kind: instant, number: v.wall()}
	}
	return v, inYears(v)
}

// parseTime wants a zone if the column has one, and otherwise none.
func (c *column) parseTime(spelled string) (time.Time, error) {
	if c.class == wallClass {
		return time.Parse(time.DateTime, spelled)
	}
	if t, err := time.Parse(time.DateTime+"Z07", spelled); err == nil {
		return t, nil
	}
	return time.Parse(time.DateTime+"Z07:00", spelled)
}

// fitClock takes no number, whose unit the database would guess, and no instant, whose date it would drop.
func (c *column) fitClock(v value) (value, sqlstore.Cause) {
	if v.kind != text && v.kind != duration || !c.clock.MatchString(v.String()) {
		return v, sqlstore.Invalid
	}
	digits := secondsFraction.FindString(v.String())
	return v, unless(len(strings.TrimRight(digits, "0")) <= len(":00.")+min(c.places, 6), sqlstore.TooPrecise)
}

var secondsFraction = regexp.MustCompile(`:\d\d\.\d+`)

// fitUUID returns 32 hexadecimal digits.
func fitUUID(v value) (value, sqlstore.Cause) {
	if v.kind == bytes && len(v.text) == 16 {
		return textValue(hex.EncodeToString([]byte(v.text))), fits
	}
	digits := strings.ToLower(strings.ReplaceAll(strings.Trim(v.text, "{}"), "-", ""))
	return textValue(digits), unless(len(digits) == 32 && strings.Trim(digits, "0123456789abcdef") == "", sqlstore.Invalid)
}

// staysText reports whether SQLite would give a text back as it is, if it took it for a number.
func staysText(s string) bool {
	f, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if errors.Is(err, strconv.ErrSyntax) || strings.ContainsAny(s, "nNxX_") { // Go also reads NaN, Inf and hexadecimals
		return true
	}
	return floatValue(f).String() == s && len(s) <= 15
}
