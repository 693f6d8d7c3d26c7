package script

import (
	"fmt"
	"reflect"
	"strings"
)

// A reply is a struct of texts, integers, booleans and slices. Redis drops a table's names, so it travels as an
// array of its fields.

// Optional is a text for which Redis may have no value. Then it is empty.
type Optional string

// replyCode is the Lua of the function reply.
func replyCode(t reflect.Type) string {
	if t.NumField() == 0 { // Redis takes as long over an empty table as over a command
		return "local function reply()\n  return 0\nend\n"
	}
	return "local function reply(value)\n  return " + asArray("value", t) + "\nend\n"
}

func asArray(value string, t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return value + " and 1 or 0"
	case reflect.Struct:
		var items []string
		for _, f := range fieldsOf(t) {
			items = append(items, asArray(value+"."+f.name, f.Type))
		}
		return "{ " + strings.Join(items, ", ") + " }"
	case reflect.Slice:
		if item := asArray("item", t.Elem()); item != "item" {
			return fmt.Sprintf("(function(list) for i, item in ipairs(list) do list[i] = %s end return list end)(%s)", item, value)
		}
	}
	return value
}

// checkReply refuses a script that never sets one of the reply's fields.
func checkReply(lines []Line, t reflect.Type) error { return checkMentioned(lines, t, "sets", "%s =") }

// decode stores what go-redis read. A value of the wrong type is an error, never a zero.
func decode(read any, into reflect.Value) error {
	switch read := read.(type) {
	case nil:
		if into.Type() == reflect.TypeFor[Optional]() {
			return nil
		}
	case string:
		if into.Kind() == reflect.String {
			into.SetString(read)
			return nil
		}
	case int64:
		if into.Type() == reflect.TypeFor[None]() {
			return nil
		}
		if into.CanInt() {
			into.SetInt(read)
			return nil
		}
		if into.Kind() == reflect.Bool {
			into.SetBool(read != 0)
			return nil
		}
	case []any:
		if into.Kind() == reflect.Slice {
			return decodeSlice(read, into)
		}
		if into.Kind() == reflect.Struct {
			return decodeStruct(read, into)
		}
	}
	return fmt.Errorf("got %T for %v", read, into.Type()) // the value may be a user's secret
}

func decodeSlice(items []any, into reflect.Value) error {
	into.Grow(len(items))
	into.SetLen(len(items))
	for i, item := range items {
		if err := decode(item, into.Index(i)); err != nil {
			return fmt.Errorf("item %d: %w", i+1, err)
		}
	}
	return nil
}

func decodeStruct(items []any, into reflect.Value) error {
	fields := fieldsOf(into.Type())
	if len(items) < len(fields) { // Redis ends an array at its first nil
		return fmt.Errorf("%s is missing", fields[len(items)].name)
	}
	if len(items) > len(fields) {
		return fmt.Errorf("got %d values for the %d fields of %v", len(items), len(fields), into.Type())
	}
	for i, f := range fields {
		if err := decode(items[i], into.FieldByIndex(f.Index)); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}
