package sqlload

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/sqlstore"
)

// A Problem is why a row is not loaded.
type Problem = saved.RowError

// An Encoder takes values of R, which are made from items of T. R is a struct, or a map from names to values. One goroutine uses it.
type Encoder[T, R any] struct {
	table  *Table
	shapes shapes

	row    R
	fields []field            // of a struct, bound to row
	named  map[string]*column // for a map
	absent []string           // folded names of what the file lacks

	// unplaced is one of those that no column of the table is named for, so that a record may have it under any key.
	unplaced string

	uses   []use   // of the row at hand, by the table's columns
	values []value // likewise
	packed []byte
	last   *shape
}

type field struct {
	path     string
	names    []string
	column   *column // nil if it is tagged "-"
	in       reflect.Value
	read     reader
	omitZero bool
	absent   bool
}

// NewEncoder matches R to the table.
func NewEncoder[T, R any](t *Table) (*Encoder[T, R], error) {
	e := &Encoder[T, R]{table: t, shapes: shapes{}, uses: make([]use, len(t.columns)), values: make([]value, len(t.columns))}
	switch r := reflect.TypeFor[R](); {
	case r.Kind() == reflect.Struct:
		return e, e.bind(reflect.ValueOf(&e.row).Elem())
	case r.ConvertibleTo(reflect.TypeFor[map[string]any]()):
		e.named = map[string]*column{}
		return e, nil
	default:
		return nil, mistake("a row to load must be a struct or a Record, not %v", r)
	}
}

func (e *Encoder[T, R]) bind(row reflect.Value) error {
	for f, in := range row.Fields() {
		name, option, _ := strings.Cut(f.Tag.Get("db"), ",")
		inFile, _, _ := strings.Cut(f.Tag.Get("csv"), ",")
		bound := field{
			path: fmt.Sprintf("%v.%s", row.Type(), f.Name), names: namesOf(f),
			in: in, read: readerFor(f.Type, false), omitZero: option == "omitzero",
		}
		var err error
		switch {
		case name == "-":
		case f.Anonymous && f.Type.Kind() == reflect.Struct && bound.read == nil:
			err = e.bind(in)
		case f.Anonymous && bound.read == nil || f.IsExported() && bound.read == nil:
			err = mistake("%s %w, or tag it `db:\"-\"`", bound.path, errNoColumnType)
		case option != "" && !bound.omitZero || !f.IsExported() && name != "":
			err = mistake("%s has the tag %q: it must be exported, and the one option is omitzero", bound.path, f.Tag.Get("db"))
		case f.IsExported():
			bound.column, err = e.columnOf(bound.path, name, f.Name, inFile)
		}
		if err != nil {
			return err
		}
		if bound.column != nil {
			bound.read = readerFor(f.Type, bound.column.takesWords())
		}
		e.fields = append(e.fields, bound)
	}
	return nil
}

func (e *Encoder[T, R]) columnOf(path, tagged, own, inFile string) (c *column, err error) {
	if tagged != "" {
		own, inFile = tagged, ""
	}
	if c, err = e.table.column(own); err != nil {
		c, _ = e.table.column(inFile)
	}
	if c == nil {
		return nil, fmt.Errorf("%s: %w. Name its column with a tag such as `db:\"name\"`, or leave it out with `db:\"-\"`", path, err)
	}
	if i := slices.IndexFunc(e.fields, func(f field) bool { return f.column == c }); i >= 0 {
		return nil, mistake("%s and %s both have the column %q", e.fields[i].path, path, c.name)
	}
	return c, nil
}

// Append adds a row to a batch, unless it has problems. An error is a mistake in the program.
func (e *Encoder[T, R]) Append(rows *Rows, item *T, row *R, place int64) (problems []Problem, err error) {
	e.row = *row
	if e.named != nil {
		problems, err = e.readRecord(item)
	} else {
		problems, err = e.readStruct()
	}
	if err == nil && (e.last == nil || e.last.uses != string(e.uses)) {
		e.last, err = e.shapes.of(e.table, e.uses)
	}
	if err != nil {
		return nil, err
	}
	e.packed = e.packed[:0]
	for _, c := range e.last.columns {
		given := &e.values[c.index]
		v, cause := c.fit(*given)
		if v.kind == null && e.table.refusesNull(c) {
			cause = sqlstore.Required
		}
		if c.hasSequence && v.kind == integer && v.number == 0 && e.table.into.Update && e.uses[c.index] == written && !slices.Contains(e.table.key, c) {
			return nil, mistake("an update would set the column %q, which the database numbers, to 0: leave it out, as with the tag `db:\",omitzero\"`", c.name)
		}
		if cause != fits {
			problems = append(problems, Problem{Code: string(cause), Column: c.name, Value: given.String(), Message: cause.Message()})
		}
		e.packed = v.pack(e.packed)
	}
	if problems == nil {
		rows.add(place, e.last, e.packed)
	}
	return problems, nil
}

func (e *Encoder[T, R]) readStruct() (problems []Problem, _ error) {
	for i := range e.fields {
		f := &e.fields[i]
		if f.column == nil {
			continue
		}
		v, err := f.read(f.in)
		if err != nil {
			if problems, err = unreadable(problems, f.column, err); err != nil {
				return nil, err
			}
		}
		e.uses[f.column.index], e.values[f.column.index] = written, v
		if f.omitZero && f.in.IsZero() {
			e.uses[f.column.index] = leftToDatabase
		} else if f.absent && f.in.IsZero() {
			e.uses[f.column.index] = missing(f.column)
		}
	}
	return problems, nil
}

func (e *Encoder[T, R]) readRecord(item *T) (problems []Problem, err error) {
	clear(e.uses)
	record := reflect.ValueOf(e.row).Convert(reflect.TypeFor[map[string]any]()).Interface().(map[string]any)
	for name, x := range record {
		c := e.named[name]
		if c == nil {
			if c, err = e.table.column(name); err != nil {
				return nil, err
			}
			e.named[name] = c
		}
		if e.uses[c.index] != omitted {
			return nil, mistake("two keys of a record both name the column %q", c.name)
		}
		v, err := valueOf(x, c.takesWords())
		if err != nil {
			if problems, err = unreadable(problems, c, err); err != nil {
				return nil, err
			}
		}
		e.uses[c.index], e.values[c.index] = written, v
		switch {
		case e.absent == nil || x != nil && !reflect.ValueOf(x).IsZero():
		case slices.Contains(e.absent, folded(name)):
			e.uses[c.index] = missing(c)
		case e.unplaced != "" && !slices.Contains(e.table.key, c) && !hasName(item, name):
			return nil, mistake("the file lacks the column %q, which an update must leave alone, and the record's empty %q may come from it: "+
				"leave that key out, or return a struct with the tag `csv:%[1]q` on the field that does", e.unplaced, name)
		}
	}
	return problems, nil
}

// unreadable adds the problem of a value whose own method failed.
func unreadable(problems []Problem, c *column, err error) ([]Problem, error) {
	if err = run.Safe(err); errors.Is(err, errNoColumnType) {
		return nil, mistake("the value for the column %q: %w", c.name, err)
	}
	return append(problems, Problem{Code: string(sqlstore.Invalid), Column: c.name, Message: sqlstore.Invalid.Message(), Detail: err.Error()}), nil
}

// spelled returns a value that fits as people and databases write it.
func (c *column) spelled(v value) string {
	switch {
	case v.kind == instant && c.class == dateClass:
		return time.UnixMicro(v.number).UTC().Format(time.DateOnly)
	case v.kind == instant && c.class == wallClass:
		return time.UnixMicro(v.number).UTC().Format("2006-01-02 15:04:05.999999")
	}
	return v.String()
}
