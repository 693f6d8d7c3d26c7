package table

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/internal/table/input"
)

// marks is a set of decimal marks.
type marks uint8

const (
	point marks = 1 << iota
	comma
)

// respellNumber writes a number as strconv reads it.
func respellNumber(cell string, possible marks, currency string) (string, *fault) {
	n := splitNumber(cell)
	withPoint, pointOK := n.read(point)
	withComma, commaOK := n.read(comma)
	switch {
	case !pointOK && !commaOK:
		return "", errNotNumber
	case n.currency != "" && n.currency != currency:
		return "", errCurrency
	}
	pointOK, commaOK = pointOK && possible&point != 0, commaOK && possible&comma != 0
	switch {
	case pointOK && commaOK && withPoint != withComma:
		return "", &fault{input.AmbiguousNumber, fmt.Sprintf("could be %s or %s: set DecimalMark", withPoint, withComma)}
	case pointOK:
		return withPoint, nil
	case commaOK:
		return withComma, nil
	case possible == point:
		return "", errNoPoint
	}
	return "", errNoComma
}

// A number is a cell taken apart as far as can be without knowing its decimal mark.
type number struct {
	sign, currency, body, exponent string
}

// splitNumber takes off one sign and one currency, whichever is outermost.
func splitNumber(cell string) (n number) {
	s, sign := cutAmountSign(strings.ReplaceAll(narrow(cell), "−", "-"))
	s, n.currency = cutCurrency(s)
	if sign == "" {
		s, sign = cutAmountSign(s)
	}
	if sign == "-" {
		n.sign = sign
	}
	n.body = s
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		if digits := strings.TrimLeft(s[i+1:], "+-"); digits != "" && allDigits(digits) && len(s[i+1:]) <= len(digits)+1 {
			n.body, n.exponent = s[:i], s[i:]
		}
	}
	return n
}

// cutAmountSign also knows the ways of accountants: (5) and 5-.
func cutAmountSign(s string) (rest, sign string) {
	switch last := len(s) - 1; {
	case last < 1:
		return s, ""
	case s[0] == '(' && s[last] == ')':
		return Trim(s[1:last]), "-"
	case s[0] == '-' || s[0] == '+':
		return Trim(s[1:]), s[:1]
	case s[last] == '-' && s[last-1] != ',' && s[last-1] != '.': // "5,-" is a price of five
		return Trim(s[:last]), "-"
	}
	return s, ""
}

// cutCurrency takes a sign such as €, R$ or 円 from either end.
func cutCurrency(s string) (rest, currency string) {
	isSign := func(r rune) bool { return unicode.Is(unicode.Sc, r) || r == '円' || r == '원' }
	country := len(s) - len(strings.TrimLeft(s, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
	if r, size := utf8.DecodeRuneInString(s[country:]); isSign(r) && country <= 2 {
		return Trim(s[country+size:]), s[:country+size]
	}
	if r, size := utf8.DecodeLastRuneInString(s); isSign(r) {
		return Trim(s[:len(s)-size]), s[len(s)-size:]
	}
	return s, ""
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
		whole, ok = ungroup(whole)
		if !ok || n.exponent != "" {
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
