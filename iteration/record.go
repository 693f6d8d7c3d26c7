package iteration

import "github.com/baton/baton/internal/table/column"

// A Record is a row whose columns are listed at run time. Each value stands under its column's Key, and
// has the Go type that its [ColumnType] names. An empty cell is nil. A column that the file lacks has no entry.
type Record map[string]any

// A Column is one column of a [Record]. It can be stored as JSON, or be part of a job's arguments.
type Column struct {
	Key          string     `json:"key"` // its name in the record, and in the file's header
	Type         ColumnType `json:"type"`
	MayBeEmpty   bool       `json:"may_be_empty,omitzero"`   // otherwise an empty cell fails its row, even for text
	MayBeMissing bool       `json:"may_be_missing,omitzero"` // otherwise a file without the column is refused
	Aliases      []string   `json:"aliases,omitzero"`        // other names that an imported header may give it
}

// A ColumnType is what the cells of a [Column] hold.
type ColumnType string

// The types of columns, with the Go types of their values.
const (
	TextColumn    ColumnType = "text"    // string
	IntegerColumn ColumnType = "integer" // int64
	FloatColumn   ColumnType = "float"   // float64
	DecimalColumn ColumnType = "decimal" // string, in plain digits such as -1234.50
	BooleanColumn ColumnType = "boolean" // bool
	DateColumn    ColumnType = "date"    // time.Time, at the start of a day
	TimeColumn    ColumnType = "time"    // time.Time
)

// checkedColumns returns columns in the form that imports and exports work with.
func checkedColumns(columns []Column) ([]column.Column, error) {
	list := make([]column.Column, len(columns))
	for i, c := range columns {
		list[i] = column.Column{Key: c.Key, Type: column.Type(c.Type), MayBeEmpty: c.MayBeEmpty, MayBeMissing: c.MayBeMissing, Aliases: c.Aliases}
	}
	return list, column.Check(list)
}
