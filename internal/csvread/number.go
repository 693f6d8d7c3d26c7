package csvread

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/internal/input"
)

// marks is a set of decimal marks.
type marks uint8

const (
	point marks = 1 << iota
	comma
)

var (
	errNotNumber  = &fault{input.InvalidNumber, "is not a number"}
	errNotWhole   = &fault{input.InvalidNumber, "is not a whole number"}
	errOutOfRange = &fault{input.InvalidNumber, "is out of range"}
	errRounded    = &fault{input.InvalidNumber, "may have lost digits in a spreadsheet: format the column as text, and enter the number in full"}
)

// setPlainNumber is the short way for cells such as 1001 and -52000.50.
func setPlainNumber(target reflect.Value, k kind, cell string, possible marks) bool {
	if len(cell) > 15 { // up to here every step below is exact
		return false
	}
	digits := strings.TrimPrefix(cell, "-")
	var n int64
	decimals := 0
	for i := range len(digits) {
		switch c := digits[i]; {
		case isDigit(c):
			n = n*10 + int64(c-'0')
		case decimals == 0 && i > 0 && i < len(digits)-1 && (c == '.' && possible == point || c == ',' && possible == comma):
			decimals = len(digits) - 1 - i
		default:
			return false
		}
	}
	if len(digits) < len(cell) {
		if n = -n; n == 0 {
			return false
		}
	}
	switch {
	case k == kindInt && decimals == 0 && !target.OverflowInt(n):
		target.SetInt(n)
	case k == kindFloat && target.Kind() == reflect.Float64:
		target.SetFloat(float64(n) / powersOfTen[decimals])
	default:
		return false
	}
	return true
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13}

// respellNumber writes a number as strconv reads it.
func respellNumber(cell string, s Spelling) (string, *fault) {
	n := splitNumber(cell)
	withPoint, pointOK := n.read(point)
	withComma, commaOK := n.read(comma)
	switch {
	case !pointOK && !commaOK:
		return "", errNotNumber
	case n.currency != "" && n.currency != s.Currency:
		return "", &fault{input.InvalidNumber, "has a currency sign that the first rows of its column do not use"}
	}
	pointOK, commaOK = pointOK && s.Marks&point != 0, commaOK && s.Marks&comma != 0
	switch {
	case pointOK && commaOK && withPoint != withComma:
		return "", &fault{input.AmbiguousNumber, fmt.Sprintf("could be %s or %s: set DecimalMark", withPoint, withComma)}
	case pointOK:
		return withPoint, nil
	case commaOK:
		return withComma, nil
	case s.Marks == point:
		return "", &fault{input.InvalidNumber, "is not a number with a decimal point, as its column has them"}
	}
	return "", &fault{input.InvalidNumber, "is not a number with a decimal comma, as its column has them"}
}

// A number is a cell taken apart as far as can be without knowing its decimal mark.
type number struct {
	sign, currency, body, exponent string
}

func splitNumber(cell string) (n number) {
	s := strings.ReplaceAll(narrow(cell), "−", "-")
	if len(s) > 2 && s[0] == '(' && s[len(s)-1] == ')' { // as accountants write
		s = "-" + s[1:len(s)-1]
	}
	s, negative := cutSign(s)
	if r, size := utf8.DecodeRuneInString(s); unicode.Is(unicode.Sc, r) {
		n.currency, s = s[:size], trim(s[size:])
		if !negative {
			s, negative = cutSign(s)
		}
	} else if r, size := utf8.DecodeLastRuneInString(s); unicode.Is(unicode.Sc, r) {
		n.currency, s = s[len(s)-size:], trim(s[:len(s)-size])
	}
	if negative {
		n.sign = "-"
	}
	n.body = s
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		if digits, _ := cutSign(s[i+1:]); digits != "" && allDigits(digits) {
			n.body, n.exponent = s[:i], s[i:]
		}
	}
	return n
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// read returns the number in plain digits, if it makes sense with that mark.
func (n number) read(mark marks) (string, bool) {
	decimal := "."
	if mark == comma {
		decimal = ","
	}
	whole, fraction, _ := strings.Cut(n.body, decimal)
	if whole == "" && fraction == "" || !allDigits(fraction) {
		return "", false
	}
	if !allDigits(whole) {
		var ok bool
		if whole, ok = ungroup(whole); !ok || n.exponent != "" {
			return "", false
		}
	}
	if whole == "" {
		whole = "0"
	}
	if fraction == "" {
		return n.sign + whole + n.exponent, true
	}
	return n.sign + whole + "." + fraction + n.exponent, true
}

// ungroup removes the marks between thousands, or between lakhs and crores.
func ungroup(whole string) (string, bool) {
	first := len(whole) - len(strings.TrimLeft(whole, "0123456789"))
	mark, size := utf8.DecodeRuneInString(whole[first:])
	if first < 1 || first > 3 || whole[0] == '0' || !strings.ContainsRune(".,'’ \u00a0\u202f\u2009", mark) {
		return "", false
	}
	between, last := whole[first:first+size], ""
	for group := range strings.SplitSeq(whole[first+size:], between) {
		if !allDigits(group) || len(group) != 3 && (len(group) != 2 || mark != ',' || len(last) == 3) {
			return "", false
		}
		last = group
	}
	return strings.ReplaceAll(whole, between, ""), len(last) == 3
}

func allDigits(s string) bool {
	for i := range len(s) {
		if !isDigit(s[i]) {
			return false
		}
	}
	return true
}

// setInteger takes a respelled number. It accepts 12.0 and 1.2E+01, but not
// 1.23457E+11, which is what a spreadsheet leaves of a long ID.
func setInteger(target reflect.Value, plain string) *fault {
	shift := 0
	if i := strings.IndexAny(plain, "eE"); i >= 0 {
		var err error
		if shift, err = strconv.Atoi(plain[i+1:]); err != nil || shift < 0 {
			return errNotWhole
		}
		plain = plain[:i]
	}
	whole, fraction, _ := strings.Cut(plain, ".")
	switch {
	case shift > len(fraction):
		return errRounded
	case strings.Trim(fraction[shift:], "0") != "":
		return errNotWhole
	}
	whole += fraction[:shift]
	if target.CanInt() {
		n, err := strconv.ParseInt(whole, 10, target.Type().Bits())
		if err != nil {
			return errOutOfRange
		}
		target.SetInt(n)
		return nil
	}
	n, err := strconv.ParseUint(whole, 10, target.Type().Bits())
	if err != nil {
		return errOutOfRange
	}
	target.SetUint(n)
	return nil
}
