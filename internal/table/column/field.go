package column

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Field is a field of a struct that has a column.
type Field struct {
	Name   string // of the column
	Path   string // such as main.Employee.Name, for errors
	Index  []int  // for FieldByIndex; it leads through no pointer
	Type   reflect.Type
	Layout string // the layout tag

	// The options of the csv tag.
	MayBeEmpty, MayBeMissing, NonEmpty, Verbatim, Number bool
}

// Fields lists the exported fields of a struct type and of the structs that it
// embeds, but for those tagged `csv:"-"`. An embedded struct is one column if
// isCell accepts its type. The caller checks the types of the other fields.
func Fields(t reflect.Type, isCell func(reflect.Type) bool) ([]Field, error) {
	var fields []Field
	for f := range t.Fields() {
		path := fmt.Sprintf("%v.%s", t, f.Name)
		switch {
		case f.Tag.Get("csv") == "-":
		case f.Anonymous && f.Type.Kind() == reflect.Struct && !isCell(f.Type):
			embedded, err := Fields(f.Type, isCell)
			if err != nil {
				return nil, err
			}
			for _, e := range embedded {
				e.Index = slices.Concat(f.Index, e.Index)
				fields = append(fields, e)
			}
		case f.Anonymous && !isCell(f.Type) && pointsToFields(f.Type):
			return nil, fmt.Errorf("%s: the fields of an embedded pointer have no columns: embed %v itself, or tag it `csv:\"-\"`", path, f.Type.Elem())
		case f.IsExported():
			field := Field{Path: path, Index: f.Index, Type: f.Type, Layout: f.Tag.Get("layout")}
			if err := field.setTag(f.Tag.Get("csv")); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			field.Name = cmp.Or(field.Name, f.Name)
			fields = append(fields, field)
		case f.Tag.Get("csv") != "" || f.Anonymous && isCell(f.Type):
			return nil, fmt.Errorf("%s is not exported, so it cannot have a column: give it an exported name, or tag it `csv:\"-\"`", path)
		}
	}
	return fields, nil
}

// pointsToFields reports whether t points to a struct with exported fields.
func pointsToFields(t reflect.Type) bool {
	if t.Kind() != reflect.Pointer || t.Elem().Kind() != reflect.Struct {
		return false
	}
	return slices.ContainsFunc(reflect.VisibleFields(t.Elem()), reflect.StructField.IsExported)
}

// setTag reads a name and then options. A comma belongs to the name if a space
// follows it, or if the name is in single quotes. So a misspelt option is never
// taken for part of a name.
func (f *Field) setTag(tag string) error {
	words := strings.Split(tag, ",")
	end := 1
	for end < len(words) && strings.HasPrefix(words[end], " ") && !new(Field).setOption(strings.TrimSpace(words[end])) {
		end++
	}
	f.Name, words = strings.Join(words[:end], ","), words[end:]
	if closing := strings.LastIndex(tag+",", "',"); closing > 0 && tag[0] == '\'' {
		f.Name, words = tag[1:closing], strings.Split(tag[closing:], ",")[1:]
	}
	for _, word := range words {
		if !f.setOption(word) {
			return fmt.Errorf("unknown tag option %q: use optional, maybeempty, maybemissing, nonempty, verbatim or number, or put single quotes round a name that has a comma", word)
		}
	}
	if f.MayBeEmpty && f.NonEmpty {
		return fmt.Errorf("the tag %q says both that the cell may be empty and that it may not", tag)
	}
	return nil
}

func (f *Field) setOption(word string) (known bool) {
	switch word {
	case "optional", "omitempty":
		f.MayBeEmpty, f.MayBeMissing = true, true
	case "maybeempty":
		f.MayBeEmpty = true
	case "maybemissing":
		f.MayBeMissing = true
	case "nonempty":
		f.NonEmpty = true
	case "verbatim":
		f.Verbatim = true
	case "number":
		f.Number = true
	default:
		return word == ""
	}
	return true
}
