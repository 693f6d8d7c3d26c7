package iteration

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/internal/table/csv/csvwrite"
	"github.com/baton/baton/internal/table/locale"
)

// AsCSV writes rows that are structs, pointers to them, a [Record] or []string. The zero value writes UTF-8
// with commas.
//
// A struct has a column for each exported field, named by its csv tag or else by the field. Cells hold
// text, numbers, booleans, times (RFC 3339, or as a layout tag says), durations, TextMarshalers, sql.Null
// values and pointers to these. A nil pointer, a NULL and the zero time are empty.
type AsCSV struct {
	// Header is the first row. For structs and records it replaces the column names; for []string the default is none.
	Header []string

	// Separator is a comma, semicolon, tab or bar. The default is a comma, or a tab for a .tsv name.
	Separator rune

	// BOM starts the file with a byte order mark, without which Excel misreads UTF-8.
	BOM bool

	// Encoding is a name such as "shift_jis", "euc-kr" or "windows-1252". A character that it lacks is an
	// error from [Output.Write].
	Encoding string

	// Verbatim is for files that only programs read. Without it, text that a spreadsheet would run as a
	// formula gets an apostrophe in front. Numbers never do.
	Verbatim bool

	// Locale is a name such as "de" or "en-GB". It writes dates, decimals and booleans as Excel reads them
	// there, and sets its Separator and, in UTF-8, the BOM. An import needs the same locale.
	Locale string
}

func (f AsCSV) encoder(name string, rows rowShape) (encoder, error) {
	if f.Separator == 0 && hasExtension(name, "tsv") {
		f.Separator = '\t'
	}
	cells := csvwrite.Format{Verbatim: f.Verbatim}
	if f.Locale != "" {
		l, err := locale.Find(f.Locale)
		if err != nil {
			return encoder{}, err
		}
		cells.Spelling = csvwrite.SpellingOf(l)
		f.Separator = cmp.Or(f.Separator, rune(l.Separator))
		charset, _ := htmlindex.Get(cmp.Or(f.Encoding, "utf-8")) // transcoding reports an unknown name
		f.BOM = f.BOM || charset == unicode.UTF8
	}
	f.Separator = cmp.Or(f.Separator, ',')
	if !strings.ContainsRune(",;\t|", f.Separator) {
		return encoder{}, fmt.Errorf("the Separator is %q: use a comma, semicolon, tab or bar", f.Separator)
	}
	cells.Comma = byte(f.Separator)

	e, header, err := rows.cellEncoder(cells, f.Header)
	if err != nil {
		return e, err
	}
	if f.BOM {
		e.head = []byte(csvwrite.BOM)
	}
	if len(header) > 0 {
		e.head = cells.AppendRow(e.head, header...)
	}
	e.ext = ".csv"
	e.shape = fmt.Sprintf("CSV in %s with separator %q and header %q%s", cmp.Or(f.Encoding, "utf-8"), f.Separator, header, e.shape)
	if f.Locale != "" {
		e.shape += ", for the locale " + f.Locale
	}
	e.spelling += fmt.Sprintf(", Verbatim %t", f.Verbatim)
	if f.Encoding == "" {
		return e, nil
	}
	return transcoding(e, f.Encoding)
}

// transcoding makes e write in the encoding of a name.
func transcoding(e encoder, name string) (_ encoder, err error) {
	charset, err := htmlindex.Get(name)
	if err != nil || charset == encoding.Replacement {
		return e, fmt.Errorf("unknown Encoding %q: use a name such as utf-8, windows-1252, shift_jis or euc-kr", name)
	}
	if charset == unicode.UTF8 {
		return e, nil
	}
	convert := func(dst, text []byte) ([]byte, error) {
		dst, n, err := transform.Append(charset.NewEncoder(), dst, text)
		if err != nil {
			lacking, _ := utf8.DecodeRune(text[n:])
			return nil, fmt.Errorf("%s has no %q (%U): export in UTF-8, or replace the character", name, lacking, lacking)
		}
		return dst, nil
	}
	if e.head, err = convert(nil, e.head); err != nil {
		return e, fmt.Errorf("the header or BOM: %w", err)
	}
	inUTF8 := e.encode
	e.encode = func(dst []byte, row any) ([]byte, error) {
		text, err := inUTF8(make([]byte, 0, 256), row)
		if err != nil {
			return nil, err
		}
		return convert(dst, text)
	}
	return e, nil
}
