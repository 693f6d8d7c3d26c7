package table

import (
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton/internal/table/column"
	"github.com/baton/baton/internal/table/input"
)

// A Schema lists the columns that are wanted from a file. A nil one takes all
// of them, as text.
type Schema struct {
	fields []field
	byKey  map[string]int // index in fields
	byName map[string]int // the same, without aliases

	mapping      []string // if not nil, it overrules the header: a field's name or "" for each column
	headerStated bool     // by the options, beside a mapping
}

type field struct {
	name         string
	goName       string       // in a struct
	index        []int        // in a struct
	holds        reflect.Type // in a record
	kind         kind
	pointer      bool // an empty cell is nil
	null         bool // an empty cell is not Valid
	mayBeEmpty   bool
	mayBeMissing bool
	verbatim     bool   // text keeps its spaces
	number       bool   // the cell is respelled as a plain number first
	dateOnly     bool   // a time of day is an error
	layout       string // how exports write the time
}

type kind uint8

const (
	kindString kind = iota
	kindInt
	kindUint
	kindFloat
	kindBool
	kindTime
	kindDuration
	kindUnmarshaler
)

func (k kind) numeric() bool { return k == kindInt || k == kindUint || k == kindFloat }

// StructSchema reads the fields and csv tags of a struct type. The aliases are
// other names, by the name of a column.
func StructSchema(t reflect.Type, aliases map[string][]string) (*Schema, error) {
	if len(aliases) > 0 {
		return readStruct(t, aliases)
	}
	if known, ok := structSchemas.Load(t); ok {
		return new(known.(Schema)), nil
	}
	s, err := readStruct(t, nil)
	if err == nil {
		structSchemas.Store(t, *s)
	}
	return s, err
}

// structSchemas holds a Schema for each type. Callers get a copy, which Map may change.
var structSchemas sync.Map

func readStruct(t reflect.Type, aliases map[string][]string) (*Schema, error) {
	if t.Kind() != reflect.Struct {
		return nil, input.Refuse("rows decode into a struct, a Record or []string, not %v", t)
	}
	listed, err := column.Fields(t, func(t reflect.Type) bool {
		_, supported := fieldFor(t)
		return supported
	})
	if err != nil {
		return nil, input.Refuse("%w", err)
	}
	if len(listed) == 0 {
		return nil, input.Refuse("%v has no exported fields to decode into", t)
	}
	var fields []field
	for _, l := range listed {
		f, supported := fieldFor(l.Type)
		if !supported {
			return nil, input.Refuse("%s: a cell cannot decode into %v: implement encoding.TextUnmarshaler, or tag the field `csv:\"-\"`", l.Path, l.Type)
		}
		if l.Number && !f.number && f.kind != kindString && f.kind != kindUnmarshaler {
			return nil, input.Refuse("%s: the tag option number is for text or a TextUnmarshaler, not %v", l.Path, l.Type)
		}
		f.name, f.index, f.layout = l.Name, l.Index, l.Layout
		f.goName = t.FieldByIndex(l.Index).Name
		f.number = f.number || l.Number
		f.verbatim = l.Verbatim
		f.mayBeMissing = l.MayBeMissing
		f.mayBeEmpty = !l.NonEmpty && (l.MayBeEmpty || f.pointer || f.null || f.kind == kindString && !f.number)
		fields = append(fields, f)
	}
	return newSchema(fields, aliases)
}

// RecordSchema is for columns that have passed [column.Check].
func RecordSchema(columns []column.Column, aliases map[string][]string) (*Schema, error) {
	var fields []field
	all := map[string][]string{}
	maps.Copy(all, aliases)
	for _, c := range columns {
		f, _ := fieldFor(c.Type.GoType())
		f.name, f.holds = c.Key, c.Type.GoType()
		f.number = f.number || c.Type == column.Decimal
		f.dateOnly = c.Type == column.Date
		f.mayBeEmpty, f.mayBeMissing = c.MayBeEmpty, c.MayBeMissing
		fields = append(fields, f)
		all[c.Key] = slices.Concat(all[c.Key], c.Aliases)
	}
	return newSchema(fields, all)
}

// newSchema lets an alias take over another column's own name, since a
// customer's "Name" may well be the application's "surname".
func newSchema(fields []field, aliases map[string][]string) (*Schema, error) {
	byName, byAlias := map[string]int{}, map[string]int{}
	for i, f := range fields {
		if other, taken := byName[key(f.name)]; taken {
			return nil, input.Refuse("the columns %q and %q would read the same cells: rename one", fields[other].name, f.name)
		}
		byName[key(f.name)] = i
	}
	for _, name := range slices.Sorted(maps.Keys(aliases)) {
		i, known := byName[key(name)]
		if !known {
			return nil, input.Refuse("there are Aliases for %q, but no column of that name", name)
		}
		for _, alias := range aliases[name] {
			if key(alias) == "" {
				return nil, input.Refuse("the column %q has the alias %q, which names nothing", name, alias)
			}
			if other, taken := byAlias[key(alias)]; taken && other != i {
				return nil, input.Refuse("the columns %q and %q both have the alias %q: remove one", fields[other].name, name, alias)
			}
			byAlias[key(alias)] = i
		}
	}
	byKey := maps.Clone(byName)
	maps.Copy(byKey, byAlias)
	return &Schema{fields: fields, byKey: byKey, byName: byName}, nil
}

// fieldFor returns what a Go type alone says about its cells.
func fieldFor(t reflect.Type) (f field, supported bool) {
	f.pointer, f.null = t.Kind() == reflect.Pointer, isSQLNull(t)
	if f.pointer {
		t = t.Elem()
	} else if f.null {
		t = t.Field(0).Type
	}
	f.kind, supported = kindOf(t)
	f.number = f.kind.numeric()
	return f, supported
}

// isSQLNull recognises sql.Null and its kin, which hold a value and Valid.
func isSQLNull(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null")
}

func kindOf(t reflect.Type) (_ kind, supported bool) {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return kindTime, true
	case t == reflect.TypeFor[time.Duration]():
		return kindDuration, true
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return kindUnmarshaler, true
	case zero.CanInt():
		return kindInt, true
	case zero.CanUint():
		return kindUint, true
	case zero.CanFloat():
		return kindFloat, true
	case t.Kind() == reflect.Bool:
		return kindBool, true
	}
	return kindString, t.Kind() == reflect.String
}

// key makes "Hired On", "hired_on", "HIRED-ON*" and HiredOn the same name.
func key(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case 'a' <= r && r <= 'z':
			return r
		case strings.ContainsRune("_-.:*"+blanks, r):
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKC.String(name))
}
