package sqlload

import (
	"reflect"
	"slices"
	"strings"
)

// SetAbsent names the columns that the file of the next rows lacks. A row's value for one counts as missing too,
// unless the user's function has given it one that is not zero.
func (e *Encoder[T, R]) SetAbsent(columns []string) error {
	e.absent, e.unplaced = nil, ""
	for i := range e.fields {
		e.fields[i].absent = false
	}
	for _, absent := range columns {
		found := !e.table.into.Update
		for _, name := range append(namesIn(reflect.TypeFor[T](), absent), folded(absent)) {
			e.absent = append(e.absent, name)
			_, err := e.table.column(name)
			found = found || e.named != nil && err == nil
			for i, f := range e.fields {
				if slices.Contains(f.names, name) {
					e.fields[i].absent, found = true, true
				}
			}
		}
		if !found && e.named != nil {
			e.unplaced = absent
		} else if !found {
			return mistake("the file lacks the column %q, which an update must leave alone, and no field of %T is known to come from it: "+
				"tag the one that does `csv:%[1]q`, or if none does add the field _ struct{} `csv:%[1]q`", absent, e.row)
		}
	}
	return nil
}

// missing is the use of a column that the file lacks. A new row gets its default, or else the field's zero.
func missing(c *column) use {
	if c.hasDefault {
		return omitted
	}
	return insertedOnly
}

// hasName reports whether a struct has a field, or a map a key, that is named for a column.
func hasName[T any](item *T, column string) bool {
	if v := reflect.ValueOf(item).Elem(); v.Kind() == reflect.Map {
		return slices.ContainsFunc(v.MapKeys(), func(key reflect.Value) bool { return folded(key.String()) == folded(column) })
	}
	return namesIn(reflect.TypeFor[T](), column) != nil
}

// namesIn returns all the names of a struct's field that is named for a column.
func namesIn(t reflect.Type, column string) []string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() == reflect.Struct {
		for _, f := range reflect.VisibleFields(t) {
			if names := namesOf(f); slices.Contains(names, folded(column)) {
				return names
			}
		}
	}
	return nil
}

// namesOf returns, folded, the names by which a field may come from a file's column.
func namesOf(f reflect.StructField) []string {
	names := []string{folded(f.Name)}
	for _, tag := range []string{"db", "csv", "json"} {
		if name, _, _ := strings.Cut(f.Tag.Get(tag), ","); name != "" && name != "-" {
			names = append(names, folded(strings.Trim(name, "'")))
		}
	}
	return names
}
