package table

import (
	"math/big"
	"reflect"
	"strconv"
	"strings"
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
		case decimals == 0 && i > 0 && i < len(digits)-1 && (c == '.' && possible&point != 0 || c == ',' && possible&comma != 0):
			decimals = len(digits) - 1 - i
		default:
			return false
		}
	}
	if decimals == 3 && possible == point|comma { // they could be thousands
		return false
	}
	if len(digits) < len(cell) {
		n = -n
		if n == 0 {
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

// setInteger takes a respelled number. It accepts 12.0 and 1.2E+01, but not
// 1.23457E+11, which is what a spreadsheet leaves of a long ID.
func setInteger(target reflect.Value, plain string) *fault {
	shift := 0
	if i := strings.IndexAny(plain, "eE"); i >= 0 {
		var err error
		shift, err = strconv.Atoi(plain[i+1:])
		if err != nil || shift < 0 {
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

// setFloat takes a respelled number. It refuses one too small to tell from zero.
func setFloat(target reflect.Value, plain string) *fault {
	n, err := strconv.ParseFloat(plain, target.Type().Bits())
	if err != nil {
		return errOutOfRange
	}
	if n == 0 {
		digits, _, _ := strings.Cut(strings.ToLower(plain), "e")
		if strings.Trim(digits, "-0.") != "" {
			return errOutOfRange
		}
	}
	target.SetFloat(n)
	return nil
}

// withoutExponent writes a respelled number in plain digits. Like setInteger, it
// refuses to make up the zeros of 1.23457E+11.
func withoutExponent(plain string) (string, *fault) {
	const smallest = -400 // past any float
	mantissa, exponent, found := strings.Cut(strings.ToLower(plain), "e")
	if !found {
		return plain, nil
	}
	_, fraction, _ := strings.Cut(mantissa, ".")
	shift, err := strconv.Atoi(exponent)
	switch {
	case err != nil || shift < smallest || len(mantissa) > -smallest:
		return "", errOutOfRange
	case shift > len(fraction):
		return "", errRounded
	}
	exact, _ := new(big.Rat).SetString(plain) // respellNumber has checked it
	return exact.FloatString(len(fraction) - shift), nil
}
