package iteration

import (
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/baton/baton/internal/table/column"
	"github.com/baton/baton/internal/table/rowwrite"
	"github.com/baton/baton/internal/table/xlsx/xlsxwrite"
)

// A Format is how an [Export] writes its rows: [AsCSV], [AsXLSX] or [AsJSONLines].
type Format interface {
	encoder(name string, rows rowShape) (encoder, error)
}

type encoder struct {
	ext  string
	head []byte
	book *xlsxwrite.Book // nil unless the file is a workbook

	// One of these differs whenever two encoders must not write to one file.
	shape, spelling string

	// encode appends a row, given as a pointer. It is safe for concurrent use.
	encode func(dst []byte, row any) ([]byte, error)
}

// A rowShape is the type of an export's rows, with their columns if they are Records.
type rowShape struct {
	reflect.Type
	columns []column.Column
}

func newEncoder(to Destination, row reflect.Type) (_ encoder, err error) {
	rows, format, name := rowShape{Type: row}, to.Format, to.Name
	if len(to.Columns) > 0 {
		if row != reflect.TypeFor[Record]() {
			return encoder{}, fmt.Errorf("its Destination has Columns, which are for rows of type Record, not %v", row)
		}
		rows.columns, err = checkedColumns(to.Columns)
		if err != nil {
			return encoder{}, err
		}
	}
	switch {
	case format != nil:
	case row == reflect.TypeFor[[]byte]():
		return encoder{shape: "bytes", encode: func(dst []byte, row any) ([]byte, error) {
			return append(dst, *row.(*[]byte)...), nil
		}}, nil
	case hasExtension(name, "jsonl"), hasExtension(name, "ndjson"):
		format = AsJSONLines{}
	case hasExtension(name, "xlsx") && !hasExtension(name, "csv"):
		format = AsXLSX{}
	case hasExtension(name, "json"), hasExtension(name, "xls"), hasExtension(name, "xlsx"):
		return encoder{}, fmt.Errorf("%s would not hold what its name says: name it .csv, .xlsx or .jsonl, or set the Format", name)
	default:
		format = AsCSV{}
	}
	return format.encoder(name, rows)
}

func hasExtension(name, ext string) bool {
	return slices.Contains(strings.Split(strings.ToLower(path.Base(name)), ".")[1:], ext)
}

// cellEncoder returns the part of an encoder that CSV and workbooks share, and the header to write.
func (rows rowShape) cellEncoder(cells rowwrite.Format, header []string) (e encoder, names []string, err error) {
	switch rows.Type {
	case reflect.TypeFor[[]string]():
		return textEncoder(cells, len(header)), header, nil
	case reflect.TypeFor[Record]():
		e, names, err = rows.recordEncoder(cells)
	default:
		e, names, err = structEncoder(cells, rows.Type)
	}
	switch {
	case err != nil || len(header) == 0:
		return e, names, err
	case len(header) != len(names):
		return e, nil, fmt.Errorf("the Header has %d names, and %v has %d columns", len(header), rows.Type, len(names))
	}
	return e, header, nil
}

// textEncoder takes rows of any width if that is 0.
func textEncoder(cells rowwrite.Format, width int) encoder {
	return encoder{encode: func(dst []byte, row any) ([]byte, error) {
		texts := *row.(*[]string)
		if width > 0 && len(texts) != width {
			return nil, fmt.Errorf("the row has %d cells, and the header %d", len(texts), width)
		}
		return cells.AppendTexts(dst, texts)
	}}
}

func (rows rowShape) recordEncoder(cells rowwrite.Format) (e encoder, names []string, err error) {
	if len(rows.columns) == 0 {
		return e, nil, errors.New("rows of type Record need the Destination's Columns")
	}
	records := rowwrite.NewRecord(cells, rows.columns)
	e.shape = rows.describeColumns()
	e.encode = func(dst []byte, row any) ([]byte, error) { return records.AppendRow(dst, *row.(*Record)) }
	return e, records.Names, nil
}

func (rows rowShape) describeColumns() string {
	var list []string
	for _, c := range rows.columns {
		list = append(list, fmt.Sprintf("%q %s", c.Key, c.Type))
	}
	return ", from the columns " + strings.Join(list, ", ")
}

func structEncoder(cells rowwrite.Format, t reflect.Type) (e encoder, names []string, err error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return e, nil, fmt.Errorf("the rows of a table are a Record, a struct or []string, not %v", t)
	}
	structs, err := rowwrite.NewStruct(cells, t)
	if err != nil {
		return e, nil, err
	}
	if len(structs.TextNulls) > 0 { // the first release wrote the database's values, and checks only the shape
		e.shape = fmt.Sprintf(", with %q as text", structs.TextNulls)
	}
	e.spelling = fmt.Sprintf(", layouts %q", structs.Layouts)
	e.encode = func(dst []byte, row any) ([]byte, error) {
		value := reflect.Indirect(reflect.ValueOf(row).Elem())
		if !value.IsValid() {
			return nil, errors.New("the row is nil")
		}
		return structs.AppendRow(dst, value)
	}
	return e, structs.Names, nil
}

// AsJSONLines writes each row as one line of JSON, by the rules of encoding/json. A [Record] is an object
// with the Destination's Columns in order, where a decimal is a string and a date is "2006-01-02".
type AsJSONLines struct{}

func (AsJSONLines) encoder(_ string, rows rowShape) (encoder, error) {
	e := encoder{ext: ".jsonl", shape: "JSON Lines", encode: rowwrite.AppendJSON}
	if len(rows.columns) > 0 {
		e.shape += rows.describeColumns()
		e.encode = func(dst []byte, row any) ([]byte, error) {
			return rowwrite.AppendRecordJSON(dst, rows.columns, *row.(*Record))
		}
	}
	return e, nil
}
