package csvread

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton/internal/input"
)

// A Schema lists the columns that a struct type asks for.
type Schema struct {
	fields []field
	byKey  map[string]int // index in fields
}

type field struct {
	name     string
	index    []int
	kind     kind
	pointer  bool // an empty cell is nil
	null     bool // an empty cell is not Valid
	optional bool // the cell may be empty, and the column missing
	verbatim bool // text keeps its spaces
	number   bool // the cell is respelled as a plain number first
	column   int  // once bound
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

// NewSchema reads the fields and csv tags of a struct type.
func NewSchema(t reflect.Type) (*Schema, error) {
	if t.Kind() != reflect.Struct {
		return nil, input.Refuse("rows decode into a struct or []string, not %v", t)
	}
	s := &Schema{byKey: map[string]int{}}
	if err := s.add(t, nil); err != nil {
		return nil, err
	}
	if len(s.fields) == 0 {
		return nil, input.Refuse("%v has no exported fields to decode into", t)
	}
	return s, nil
}

func (s *Schema) add(t reflect.Type, parent []int) error {
	for f := range t.Fields() {
		tag, index := f.Tag.Get("csv"), slices.Concat(parent, f.Index)
		value, pointer, null := f.Type, f.Type.Kind() == reflect.Pointer, isSQLNull(f.Type)
		if pointer {
			value = value.Elem()
		} else if null {
			value = value.Field(0).Type
		}
		kind, supported := kindOf(value)
		switch {
		case tag == "-":
			continue
		case f.Anonymous && !supported && f.Type.Kind() == reflect.Struct:
			if err := s.add(f.Type, index); err != nil {
				return err
			}
			continue
		case !f.IsExported():
			continue
		case !supported:
			return input.Refuse("%v.%s: a cell cannot decode into %v: implement encoding.TextUnmarshaler, or tag the field `csv:\"-\"`", t, f.Name, f.Type)
		}

		words := strings.Split(tag, ",")
		added := field{
			name: cmp.Or(words[0], f.Name), index: index, kind: kind, pointer: pointer, null: null,
			number: kind == kindInt || kind == kindUint || kind == kindFloat,
		}
		for _, word := range words[1:] {
			switch word {
			case "optional", "omitempty":
				added.optional = true
			case "verbatim":
				added.verbatim = true
			case "number":
				added.number = true
			default:
				return input.Refuse("%v.%s: unknown tag option %q: use optional, verbatim or number", t, f.Name, word)
			}
		}
		if _, taken := s.byKey[key(added.name)]; taken {
			return input.Refuse("%v.%s: another field already reads the column %q", t, f.Name, added.name)
		}
		s.byKey[key(added.name)] = len(s.fields)
		s.fields = append(s.fields, added)
	}
	return nil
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
		if strings.ContainsRune(blanks+"_-.:*", r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFKC.String(name))
}

// bestHeader returns the first of the rows that names the most columns. A row
// that names all the required ones ends the search.
func (s *Schema) bestHeader(rows []row) (index, found int) {
	for i, r := range rows {
		named := map[int]bool{}
		for _, cell := range r.cells {
			if f, ok := s.byKey[key(cell)]; ok {
				named[f] = true
			}
		}
		if len(named) <= found {
			continue
		}
		index, found = i, len(named)
		complete := true
		for f := range s.fields {
			complete = complete && (named[f] || s.fields[f].optional)
		}
		if complete {
			break
		}
	}
	return index, found
}

// bind returns the fields that the file has, in the order of its columns.
func (s *Schema) bind(layout *Layout) ([]field, error) {
	var bound []field
	columns := map[int]int{} // by field
	for column := range layout.Columns {
		f, ok := column, column < len(s.fields)
		if layout.Header != nil {
			f, ok = s.byKey[key(layout.Header[column])]
		}
		if !ok {
			continue
		}
		if other, taken := columns[f]; taken {
			return nil, input.Refuse("the header has the column %q twice, as columns %d and %d: remove or rename one", s.fields[f].name, other+1, column+1)
		}
		columns[f] = column
		bound = append(bound, s.fields[f])
		bound[len(bound)-1].column = column
	}

	var missing []string
	for i, f := range s.fields {
		if _, ok := columns[i]; !ok && !f.optional {
			missing = append(missing, strconv.Quote(f.name))
		}
	}
	if len(missing) == 0 && len(bound) > 0 {
		return bound, nil
	}
	problem := "the file has none of the expected columns"
	if len(missing) == 1 {
		problem = "the column " + missing[0] + " is missing"
	} else if len(missing) > 1 {
		problem = "the columns " + strings.Join(missing, ", ") + " are missing"
	}
	found := fmt.Sprintf("the rows have %d cells", layout.Columns)
	if layout.Header != nil {
		found = fmt.Sprintf("the header is %q", input.Excerpt(strings.Join(layout.Header, string(rune(layout.Separator)))))
	}
	return nil, input.Refuse("%s: %s", problem, found)
}
