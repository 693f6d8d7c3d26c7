package xlsxread

import (
	"regexp"
	"strings"
)

// maxStyles is well past the 65,490 that Excel allows.
const maxStyles = 1 << 20

// A format is how a cell's style shows a number.
type format struct {
	kind   Kind  // Number, Date or Duration
	digits uint8 // for [Cell.Digits]
}

// readStyles returns the format of each cell style.
func readStyles(a *archive, part string) ([]format, error) {
	custom := map[int32]format{}
	var formats []int32
	err := a.scan(part, indexLimit, func(s *scanner) {
		definesFormats, definesStyles := s.is("numFmts"), s.is("cellXfs")
		for s.child() {
			id, _ := parseIndex(s.attr("numFmtId"))
			switch {
			case len(custom)+len(formats) > maxStyles:
				s.failf("there are more than %d styles", maxStyles)
			case definesFormats:
				code := string(s.attr("formatCode"))
				custom[int32(id)] = format{kindOfFormat(code), paddedDigits(code)}
			case definesStyles:
				formats = append(formats, int32(id))
			}
			s.skip()
		}
	})
	styles := make([]format, len(formats))
	for i, id := range formats {
		shown, ok := custom[id]
		if !ok {
			shown.kind = kindOfBuiltIn(id)
		}
		styles[i] = shown
	}
	return styles, err
}

// kindOfBuiltIn knows the formats that a file need not define. Those from 27 to
// 58 are for Chinese, Japanese and Korean, and those from 71 for Thai.
func kindOfBuiltIn(id int32) Kind {
	switch {
	case id == 46 || id == 79:
		return Duration
	case 14 <= id && id <= 22, 27 <= id && id <= 36, id == 45, id == 47, 50 <= id && id <= 58, 71 <= id && id <= 81:
		return Date
	}
	return Number
}

// kindOfFormat looks for the letters of dates and times in a number format,
// outside its literal text.
func kindOfFormat(code string) Kind {
	kind, afterSeconds := Number, false
	for rest := strings.ToLower(code); rest != ""; {
		c := rest[0]
		rest = rest[1:]
		switch c {
		case '"':
			_, rest, _ = strings.Cut(rest, `"`)
		case '\\', '_', '*': // the next character is shown, or is padding
			rest = rest[min(1, len(rest)):]
		case '[': // a colour, a condition, a locale, or elapsed time
			var inside string
			inside, rest, _ = strings.Cut(rest, "]")
			if inside != "" && strings.Trim(inside, "hms") == "" {
				return Duration
			}
		case '0', '#', '?':
			if !afterSeconds || c != '0' { // the letters are a unit, as in "0.0 m"
				return Number
			}
		case 'y', 'm', 'd', 'h', 's':
			kind, afterSeconds = Date, c == 's'
		case ';':
			if kind == Date {
				return Date
			}
		}
	}
	return kind
}

// literals are the parts of a number format that place no digit.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^]]*]`)

// paddedDigits returns how many digits the format of a code, such as 00000 or
// 000-00-0000, fills up with zeros. For the format of an amount it returns 0.
func paddedDigits(code string) uint8 {
	const longest = 255 // that Excel allows
	if len(code) > longest {
		return 0
	}
	positive, _, _ := strings.Cut(literals.ReplaceAllString(code, ""), ";")
	_, after, padded := strings.Cut(positive, "0")
	if !padded || strings.ContainsAny(positive, ".,%/eE") {
		return 0
	}
	return uint8(1 + strings.Count(after, "0") + strings.Count(after, "#"))
}
