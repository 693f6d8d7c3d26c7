package rowwrite

import (
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/table/column"
)

// A Record holds a value under the key of each of its columns.
type Record = map[string]any

// NewRecord returns the Encoder for columns that have passed [column.Check].
func NewRecord(f Format, columns []column.Column) *Encoder[Record] {
	e := &Encoder[Record]{format: f}
	for _, c := range columns {
		e.Names = append(e.Names, c.Key)
		e.cells = append(e.cells, recordCell(f, c))
	}
	return e
}

func recordCell(f Format, c column.Column) cell[Record] {
	field := column.Field{Number: c.Type == column.Decimal}
	if c.Type == column.Date {
		field.Layout = time.DateOnly
	}
	appendValue := valueAppender(f, field)
	return func(dst []byte, record Record) ([]byte, error) {
		value, err := valueOf(record, c)
		if err != nil {
			return nil, err
		}
		return appendValue(dst, value)
	}
}

// valueOf returns a record's value in the Go type of its column, or nil for an
// empty cell. It refuses what an import with that column would.
func valueOf(record Record, c column.Column) (any, error) {
	value, present := record[c.Key]
	var fits, empty bool
	switch v := value.(type) {
	case nil:
		fits, empty = true, true
	case string:
		fits, empty = c.Type == column.Text || c.Type == column.Decimal, v == ""
		if c.Type == column.Decimal && !empty && !isPlain(v) {
			return nil, fmt.Errorf("%.40q is not a decimal in plain digits, such as -1234.50", v)
		}
	case int:
		fits, value = c.Type == column.Integer, int64(v)
	case int64:
		fits = c.Type == column.Integer
	case float64:
		fits = c.Type == column.Float
	case bool:
		fits = c.Type == column.Boolean
	case time.Time:
		fits, empty = c.Type == column.Date || c.Type == column.Time, v.IsZero()
		if c.Type == column.Date && !column.StartsDay(v) {
			return nil, fmt.Errorf("%v is not the start of a day: drop its time, or make this a TimeColumn", v)
		}
	}
	switch {
	case !fits:
		return nil, fmt.Errorf("the value has the type %T, and a column of type %s takes %s", record[c.Key], c.Type, c.Type.GoType())
	case !empty:
		return value, nil
	case c.MayBeEmpty || c.MayBeMissing && !present:
		return nil, nil
	}
	return nil, errors.New("the record has no value for it: give it one, or set MayBeEmpty")
}
