package csvwrite

import "strings"

// needsGuard reports whether text gets an apostrophe in front. Text that would
// look guarded already gets one more, which makes the guard reversible.
func needsGuard(text string) bool {
	if text == "" || class[text[0]]&suspect == 0 {
		return false
	}
	text = strings.TrimLeft(text, "'")
	return strings.IndexAny(text, "\t\r\n") == 0 || isFormula(text)
}

// Unguard is the exact inverse of the formula guard. An apostrophe that the
// guard would not have put there, as in 'tis, stays.
func Unguard(cell string) string {
	if text, found := strings.CutPrefix(cell, "'"); found && needsGuard(text) {
		return text
	}
	return cell
}

func isFormula(cell string) bool {
	cell = strings.TrimLeft(cell, " \t\r\n")
	for _, sign := range [...]string{"=", "@", "＝", "＠", "＋", "－"} {
		if strings.HasPrefix(cell, sign) {
			return true
		}
	}
	return len(cell) > 1 && (cell[0] == '+' || cell[0] == '-') && !isNumber(cell[1:])
}

// isNumber accepts digits with grouping and decimal marks, then perhaps an
// exponent or a percent sign.
func isNumber(s string) bool {
	const digits = "0123456789"
	s = strings.TrimRight(s, " ")
	rest := strings.TrimLeft(s, digits+".,")
	if !strings.ContainsAny(s[:len(s)-len(rest)], digits) {
		return false
	}
	if rest == "" || rest == "%" {
		return true
	}
	if rest[0] != 'e' && rest[0] != 'E' {
		return false
	}
	exponent := rest[1:]
	if exponent != "" && (exponent[0] == '+' || exponent[0] == '-') {
		exponent = exponent[1:]
	}
	return exponent != "" && strings.TrimLeft(exponent, digits) == ""
}
