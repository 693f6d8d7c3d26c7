package sqlload

import "strings"

// maxDigits is the most that PostgreSQL keeps after the point.
const maxDigits = 16383

// A decimal is a number in plain digits.
type decimal struct {
	sign     string // "-" or nothing
	whole    string // with no zeros in front
	fraction string
	spelled  string // all of it, if it was given as String would spell it
}

func decimalOf(v value) (d decimal, ok bool) {
	if v.kind != text && v.kind != integer && v.kind != float {
		return d, false
	}
	spelled := v.String()
	digits, negative := strings.CutPrefix(spelled, "-")
	if negative {
		d.sign = "-"
	} else {
		digits = strings.TrimPrefix(digits, "+")
	}
	whole, fraction, hasPoint := strings.Cut(digits, ".")
	d.whole, d.fraction = strings.TrimLeft(whole, "0"), fraction
	if d.whole == whole && whole != "" && spelled[0] != '+' && hasPoint == (fraction != "") {
		d.spelled = spelled
	}
	if d.isZero() {
		d.sign = ""
	}
	return d, len(whole)+len(fraction) > 0 && allDigits(whole) && allDigits(fraction)
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return true
}

func (d decimal) isZero() bool { return d.whole == "" && strings.TrimRight(d.fraction, "0") == "" }

// places is how many digits after the point matter. It is negative for a multiple of ten.
func (d decimal) places() int {
	if n := len(strings.TrimRight(d.fraction, "0")); n > 0 {
		return n
	}
	return len(strings.TrimRight(d.whole, "0")) - len(d.whole)
}

func (d decimal) significant() int { return len(strings.Trim(d.whole+d.fraction, "0")) }

func (d decimal) equals(other decimal) bool {
	return d.sign == other.sign && d.whole == other.whole && strings.TrimRight(d.fraction, "0") == strings.TrimRight(other.fraction, "0")
}

func (d decimal) String() string {
	if d.spelled != "" {
		return d.spelled
	}
	whole := d.whole
	if whole == "" {
		whole = "0"
	}
	return strings.TrimSuffix(d.sign+whole+"."+d.fraction, ".")
}
