package iteration

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/internal/csvwrite"
)

// A Format is how an [Export] writes its rows: [AsCSV] or [AsJSONLines].
type Format interface {
	encoder(name string, row reflect.Type) (encoder, error)
}

type encoder struct {
	ext   string
	shape string // differs whenever two encoders must not write to one file
	head  []byte
	// encode appends a row, given as a pointer. It is safe for concurrent use.
	encode func(dst []byte, row any) ([]byte, error)
}

func newEncoder(format Format, name string, row reflect.Type) (encoder, error) {
	switch {
	case format != nil:
	case row == reflect.TypeFor[[]byte]():
		return encoder{shape: "bytes", encode: func(dst []byte, row any) ([]byte, error) {
			return append(dst, *row.(*[]byte)...), nil
		}}, nil
	case hasExtension(name, "jsonl"), hasExtension(name, "ndjson"):
		format = AsJSONLines{}
	case hasExtension(name, "json"), hasExtension(name, "xlsx"), hasExtension(name, "xls"):
		return encoder{}, fmt.Errorf("%s would not hold what its name says: name it .csv or .jsonl, or set the Format", name)
	default:
		format = AsCSV{}
	}
	return format.encoder(name, row)
}

func hasExtension(name, ext string) bool {
	return slices.Contains(strings.Split(strings.ToLower(path.Base(name)), ".")[1:], ext)
}

// AsJSONLines writes each row as one line of JSON, by the rules of encoding/json.
type AsJSONLines struct{}

func (AsJSONLines) encoder(string, reflect.Type) (encoder, error) {
	return encoder{ext: ".jsonl", shape: "JSON Lines", encode: func(dst []byte, row any) ([]byte, error) {
		out := bytes.NewBuffer(dst)
		e := json.NewEncoder(out)
		e.SetEscapeHTML(false)
		err := e.Encode(row)
		return out.Bytes(), err
	}}, nil
}

// AsCSV writes rows that are structs, pointers to them, or []string. The zero value writes UTF-8 with commas.
//
// A struct has a column for each exported field, named by its csv tag or else by the field. Cells hold
// text, numbers, booleans, times (RFC 3339, or as a layout tag says), durations, TextMarshalers, sql.Null
// values and pointers to these. A nil pointer, a NULL and the zero time are empty.
type AsCSV struct {
	// Header is the first row. For structs it replaces the column names; for []string the default is none.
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
}

func (f AsCSV) encoder(name string, row reflect.Type) (e encoder, err error) {
	if f.Separator == 0 && hasExtension(name, "tsv") {
		f.Separator = '\t'
	}
	if f.Separator = cmp.Or(f.Separator, ','); !strings.ContainsRune(",;\t|", f.Separator) {
		return e, fmt.Errorf("the Separator is %q: use a comma, semicolon, tab or bar", f.Separator)
	}
	cells := csvwrite.Format{Comma: byte(f.Separator), Verbatim: f.Verbatim}
	if row == reflect.TypeFor[[]string]() {
		e.encode = func(dst []byte, row any) ([]byte, error) {
			values := *row.(*[]string)
			if len(f.Header) > 0 && len(values) != len(f.Header) {
				return nil, fmt.Errorf("the row has %d cells, and the header %d", len(values), len(f.Header))
			}
			return cells.AppendRow(dst, values...), nil
		}
	} else {
		if row.Kind() == reflect.Pointer {
			row = row.Elem()
		}
		columns, err := cells.Columns(row)
		if err != nil {
			return e, err
		}
		if len(f.Header) == 0 {
			f.Header = columns.Names
		} else if len(f.Header) != len(columns.Names) {
			return e, fmt.Errorf("the Header has %d names, and %v has %d columns", len(f.Header), row, len(columns.Names))
		}
		e.encode = func(dst []byte, row any) ([]byte, error) {
			value := reflect.Indirect(reflect.ValueOf(row).Elem())
			if !value.IsValid() {
				return nil, errors.New("the row is nil")
			}
			return columns.AppendRow(dst, value)
		}
	}

	if f.BOM {
		e.head = []byte(csvwrite.BOM)
	}
	if len(f.Header) > 0 {
		e.head = cells.AppendRow(e.head, f.Header...)
	}
	e.ext, e.shape = ".csv", fmt.Sprintf("CSV in %s with separator %q and header %q", cmp.Or(f.Encoding, "utf-8"), f.Separator, f.Header)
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
