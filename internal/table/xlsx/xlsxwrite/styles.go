package xlsxwrite

import (
	"fmt"
	"strconv"
	"strings"
)

// A style is an index into the workbook's styles. One export can be written by
// several releases, so the numbers never change.
type style int

const (
	generalStyle style = iota
	textStyle          // keeps text from turning into a number or a formula when it is edited
	headerStyle
	dateStyle
	timeStyle
	exactTimeStyle
	durationStyle
	exactDurationStyle
	clockStyle
	fixedStyle // no decimals; each of the next maxDigits styles has one more
)

// appendTag begins a cell's start tag.
func (s style) appendTag(dst []byte) []byte {
	return append(strconv.AppendInt(append(dst, `<c s="`...), int64(s), 10), '"')
}

func stylesXML() string {
	const textFormat, firstCustomFormat = 49, 164
	codes := []string{
		dateStyle:          `yyyy\-mm\-dd`,
		timeStyle:          `yyyy\-mm\-dd\ hh:mm:ss`,
		exactTimeStyle:     `yyyy\-mm\-dd\ hh:mm:ss.000`,
		durationStyle:      `[h]:mm:ss`,
		exactDurationStyle: `[h]:mm:ss.000`,
		clockStyle:         `hh:mm:ss`,
		fixedStyle:         `0`,
	}[dateStyle:]
	for decimals := range maxDigits {
		codes = append(codes, "0.0"+strings.Repeat("0", decimals))
	}

	var formats, styles strings.Builder
	addStyle := func(format, font int) {
		fmt.Fprintf(&styles, `<xf numFmtId="%d" fontId="%d" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1"/>`, format, font)
	}
	addStyle(0, 0)
	addStyle(textFormat, 0)
	addStyle(textFormat, 1)
	for i, code := range codes {
		fmt.Fprintf(&formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstCustomFormat+i, code)
		addStyle(firstCustomFormat+i, 0)
	}
	return fmt.Sprintf(`<styleSheet xmlns="`+mainNamespace+`">`+
		`<numFmts count="%d">%s</numFmts>`+
		`<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>`+
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>`+
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>`+
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>`+
		`<cellXfs count="%d">%s</cellXfs>`+
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>`+
		`</styleSheet>`, len(codes), &formats, int(dateStyle)+len(codes), &styles)
}
