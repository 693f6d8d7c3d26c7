package script

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A request is a struct of texts, integers, booleans and lists. A list is a [Span], or a slice of texts or of
// such structs. It is sent as its single values, then each list's length and items. The request's last list
// needs no length, since it runs to the end.

// None is the request of a script that takes nothing, or the reply of one that returns nothing.
type None struct{}

// Digits is an integer that stays a text in Lua. It is for one that a busy script only passes on to Redis.
type Digits int64

// A Span is values that stay in ARGV, from span.first to span.last, so that a script can pass on many at no cost.
type Span []any

// Append adds values to a span.
func Append[T any](span Span, values []T) Span {
	span = slices.Grow(span, len(values))
	for _, value := range values {
		span = append(span, value)
	}
	return span
}

type field struct {
	name string // in Lua
	reflect.StructField
}

func (f field) isList() bool {
	return f.Type.Kind() == reflect.Slice && f.Type.Elem().Kind() != reflect.Uint8
}

var (
	knownFields sync.Map // reflect.Type → []field
	wordEnd     = regexp.MustCompile(`([a-z])([A-Z])`)
)

// fieldsOf returns a struct's fields, with those of the structs that it embeds, and the lists last.
func fieldsOf(t reflect.Type) []field {
	if known, ok := knownFields.Load(t); ok {
		return known.([]field)
	}
	var singles, lists []field
	for _, visible := range reflect.VisibleFields(t) {
		f := field{strings.ToLower(wordEnd.ReplaceAllString(visible.Name, "${1}_$2")), visible}
		if f.isList() {
			lists = append(lists, f)
		} else if !f.Anonymous {
			singles = append(singles, f)
		}
	}
	fields := append(singles, lists...)
	knownFields.Store(t, fields)
	return fields
}

// appendStruct adds a request's arguments, or those of one item of a list.
func appendStruct(args []any, v reflect.Value, isRequest bool) []any {
	fields := fieldsOf(v.Type())
	for i, f := range fields {
		value := v.FieldByIndex(f.Index)
		if f.isList() && (!isRequest || i < len(fields)-1) {
			args = append(args, value.Len())
		}
		args = appendValue(args, value)
	}
	return args
}

func appendValue(args []any, v reflect.Value) []any {
	switch {
	case v.Kind() == reflect.String:
		return append(args, v.String())
	case v.Kind() == reflect.Bool:
		return append(args, v.Bool())
	case v.CanInt():
		return append(args, v.Int())
	case v.Kind() == reflect.Struct:
		return appendStruct(args, v, false)
	case v.Type() == reflect.TypeFor[Span]():
		span, _ := reflect.TypeAssert[Span](v)
		return append(args, span...)
	case v.Type().Elem().Kind() == reflect.Uint8:
		return append(args, v.Bytes())
	}
	for i := range v.Len() {
		args = appendValue(args, v.Index(i))
	}
	return args
}

// requestCode is the Lua that reads the lists which appendStruct has sent. In it, "at" is the last argument read.
// The first is the clock's.
func requestCode(t reflect.Type) string {
	fields := fieldsOf(t)
	singles := slices.IndexFunc(fields, field.isList)
	if singles < 0 || isLoneSpan(fields, singles) {
		return ""
	}
	code := fmt.Sprintf("local req = {}\ndo\n  local at = %d\n", 1+singles)
	for i, f := range fields[singles:] {
		code += readList("req."+f.name, f.Type, 1, singles+i == len(fields)-1)
	}
	return code + "end\n"
}

// isLoneSpan reports whether a field is a request's only list, and a span. Then its place is known without a table.
func isLoneSpan(fields []field, at int) bool {
	return at == len(fields)-1 && fields[at].Type == reflect.TypeFor[Span]() && !slices.ContainsFunc(fields[:at], field.isList)
}

// fillInSingles has the lines read a request's single values straight from ARGV, since a table of them would cost
// a small call a tenth of its time.
func fillInSingles(lines []Line, t reflect.Type) {
	fields := fieldsOf(t)
	for i, line := range lines {
		if !strings.Contains(line.Text, "req.") {
			continue
		}
		if at := len(fields) - 1; at >= 0 && isLoneSpan(fields, at) {
			span := "req." + fields[at].name
			line.Text = strings.NewReplacer(span+".first", strconv.Itoa(at+2), span+".last", "#ARGV").Replace(line.Text)
		}
		lines[i].Text = requestField.ReplaceAllStringFunc(line.Text, func(name string) string {
			at := slices.IndexFunc(fields, func(f field) bool { return "req."+f.name == name && !f.isList() })
			if at < 0 {
				return name
			}
			return readSingle(fields[at].Type, strconv.Itoa(at+2))
		})
	}
}

// readValue returns the statements that assign the next value to a target.
func readValue(target string, t reflect.Type, depth int) string {
	if t.Kind() != reflect.Struct {
		return fmt.Sprintf("  %s = %s; at = at + 1\n", target, readSingle(t, "at + 1"))
	}
	var singles []string
	var lists string
	fields := fieldsOf(t)
	for i, f := range fields {
		if f.isList() {
			lists += readList(target+"."+f.name, f.Type, depth+1, false)
		} else {
			singles = append(singles, f.name+" = "+readSingle(f.Type, fmt.Sprint("at + ", i+1)))
		}
	}
	return fmt.Sprintf("  %s = { %s }; at = at + %d\n%s", target, strings.Join(singles, ", "), len(singles), lists)
}

func readSingle(t reflect.Type, place string) string {
	arg := "ARGV[" + place + "]"
	switch {
	case t.Kind() == reflect.Bool:
		return "(" + arg + " == '1')"
	case t.Kind() == reflect.String || t.Kind() == reflect.Slice || t == reflect.TypeFor[Digits]():
		return arg
	}
	return "tonumber(" + arg + ")"
}

func readList(target string, t reflect.Type, depth int, isLast bool) string {
	isSpan := t == reflect.TypeFor[Span]()
	if isSpan && isLast {
		return fmt.Sprintf("  %s = { first = at + 1, last = #ARGV }\n", target)
	}
	if isSpan {
		return fmt.Sprintf("  %s = { first = at + 2, last = at + 1 + ARGV[at + 1] }; at = %[1]s.last\n", target)
	}
	item, loop := fmt.Sprint("item", depth), "at = at + 1; for _ = 1, tonumber(ARGV[at]) do"
	if isLast {
		loop = "while at < #ARGV do"
	}
	return fmt.Sprintf("  %s = {}; %s local %s\n%s  %[1]s[#%[1]s + 1] = %[3]s end\n", target, loop, item, readValue(item, t.Elem(), depth))
}

var requestField = regexp.MustCompile(`\breq\.(\w+)`)

// checkRequest refuses a script that reads a field which the request lacks, or ignores one that it has.
func checkRequest(lines []Line, t reflect.Type) error {
	for _, line := range lines {
		if !strings.Contains(line.Text, "req.") {
			continue
		}
		for _, match := range requestField.FindAllStringSubmatch(line.Text, -1) {
			if !slices.ContainsFunc(fieldsOf(t), func(f field) bool { return f.name == match[1] }) {
				return fmt.Errorf("%s: %v has no field for %s", line.Place(), t, match[0])
			}
		}
	}
	return checkMentioned(lines, t, "reads", ".%s")
}

// checkMentioned looks for each field of a struct, and of the structs in its lists, as a pattern spells it.
func checkMentioned(lines []Line, t reflect.Type, verb, pattern string) error {
	for _, f := range fieldsOf(t) {
		spelled := fmt.Sprintf(pattern, f.name)
		if !slices.ContainsFunc(lines, func(line Line) bool { return strings.Contains(line.Text, spelled) }) {
			return fmt.Errorf("it never %s %s, the field %s of %v", verb, f.name, f.Name, t)
		}
		if f.isList() && f.Type.Elem().Kind() == reflect.Struct {
			if err := checkMentioned(lines, f.Type.Elem(), verb, pattern); err != nil {
				return err
			}
		}
	}
	return nil
}
