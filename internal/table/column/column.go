// Package column describes the columns of a table for imports and exports
// alike: those of a struct's fields, and those listed at run time.
package column

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// A Type is what the cells of a listed column hold.
type Type string

// The types, with the Go type of their values in a record.
const (
	Text    Type = "text"    // string
	Integer Type = "integer" // int64
	Float   Type = "float"   // float64
	Decimal Type = "decimal" // string, such as -1234.50
	Boolean Type = "boolean" // bool
	Date    Type = "date"    // time.Time, at the start of a day
	Time    Type = "time"    // time.Time
)

var types = []Type{Text, Integer, Float, Decimal, Boolean, Date, Time}

// GoType returns the type of a record's values in such a column.
func (t Type) GoType() reflect.Type {
	switch t {
	case Integer:
		return reflect.TypeFor[int64]()
	case Float:
		return reflect.TypeFor[float64]()
	case Boolean:
		return reflect.TypeFor[bool]()
	case Date, Time:
		return reflect.TypeFor[time.Time]()
	}
	return reflect.TypeFor[string]()
}

// StartsDay reports whether a time suits a Date column. That need not be midnight, which clocks may skip.
func StartsDay(t time.Time) bool { return t.Add(-time.Nanosecond).Day() != t.Day() }

// A Column is one that is listed at run time.
type Column struct {
	Key          string
	Type         Type
	MayBeEmpty   bool
	MayBeMissing bool
	Aliases      []string
}

// Check returns the first mistake in a list of columns.
func Check(columns []Column) error {
	if len(columns) == 0 {
		return errors.New("a Record needs a list of Columns, and there is none")
	}
	seen := map[string]bool{}
	for i, c := range columns {
		switch {
		case c.Key == "":
			return fmt.Errorf("column %d of the Columns has no Key", i+1)
		case seen[c.Key]:
			return fmt.Errorf("two of the Columns have the Key %q", c.Key)
		case !slices.Contains(types, c.Type):
			return fmt.Errorf("the column %q has the Type %q: use one of %q", c.Key, c.Type, types)
		}
		seen[c.Key] = true
	}
	return nil
}
