// Package jsonl reads JSON Lines files: one JSON value on each line.
package jsonl

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/input"
)

// A Cursor is the place after a line, with all that is needed to go on there.
type Cursor struct {
	Offset int64       `json:"offset"`
	Line   int64       `json:"line"`
	File   *input.File `json:"file"`
}

// A Reader yields the values in one file. Blank lines are counted and left out.
type Reader[T any] struct {
	Cursor Cursor

	stream  *input.Stream
	lines   *bufio.Scanner
	maxSize int
	started bool // a line that is not blank has been seen
	line    []byte
	keys    []string // that T has fields for
	absent  *[]string
}

// Open reads from the first line, or from after a cursor.
func Open[T any](ctx context.Context, bucket checkpoint.Bucket, name, encoding string, maxRecordSize int, after *Cursor) (r *Reader[T], err error) {
	r = &Reader[T]{started: after != nil}
	if r.maxSize, err = input.RecordLimit(maxRecordSize); err != nil {
		return nil, err
	}
	switch {
	case after == nil:
		r.stream, err = input.Open(ctx, bucket, name, encoding)
	case after.File == nil:
		err = input.Refuse("the stored cursor is not that of a JSON Lines file")
	default:
		r.Cursor = *after
		r.stream, err = input.Reopen(ctx, bucket, name, *after.File, after.Offset)
	}
	if err != nil {
		return nil, err
	}
	file := r.stream.File
	r.Cursor.File = &file
	r.lines = bufio.NewScanner(r.stream)
	r.lines.Buffer(make([]byte, input.BufferSize(r.stream.Size, 64<<10)), r.maxSize+2) // room for a CRLF
	r.lines.Split(r.split)
	return r, nil
}

// split ends lines at LF, CRLF or CR, none of which can stand in a JSON string.
func (r *Reader[T]) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if atEOF && r.lines.Err() != nil {
		return 0, nil, r.lines.Err() // what a failed read left is not a whole line
	}
	end := 0
	for end < len(data) && data[end] != '\n' && data[end] != '\r' {
		end++
	}
	rest := data[end:]
	switch {
	case end > r.maxSize:
		return 0, nil, input.Refuse("line %d is longer than %d bytes: check that the file has one JSON value a line, or raise MaxRecordSize", r.Cursor.Line+1, r.maxSize)
	case len(data) == 0, !atEOF && (len(rest) == 0 || string(rest) == "\r"):
		return 0, nil, nil
	case bytes.HasPrefix(rest, []byte("\r\n")):
		advance = end + 2
	default:
		advance = min(end+1, len(data))
	}
	r.Cursor.Offset += int64(advance)
	r.Cursor.Line++
	return advance, data[:end], nil
}

// Close releases the file.
func (r *Reader[T]) Close() { r.stream.Close() }

// Progress returns the stored bytes up to the cursor, and in all.
func (r *Reader[T]) Progress() (position, size int64) {
	return r.stream.Position(r.Cursor.Offset), r.stream.Size
}

// Next returns the following value or why it cannot be read, or else io.EOF.
func (r *Reader[T]) Next() (value T, problem *input.Problem, err error) {
	for r.lines.Scan() {
		line := bytes.Trim(r.lines.Bytes(), " \t\uFEFF") // joined files have BOMs inside
		if len(line) == 0 {
			continue
		}
		first := !r.started
		r.started, r.line = true, line
		problem = r.decode(line, &value)
		if problem != nil && first && (line[0] == '[' && problem.Column == "" || string(line) == "{") {
			return value, nil, input.Refuse("line %d begins a JSON document, not JSON Lines: write one value a line, as jq -c does", r.Cursor.Line)
		}
		return value, problem, nil
	}
	if err := r.lines.Err(); err != nil {
		return value, nil, err
	}
	return value, nil, io.EOF
}

// Absent names the fields of a struct T that the last line has no key for. Its answer is the same pointer for as
// long as they are the same.
func (r *Reader[T]) Absent() *[]string {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var object map[string]json.RawMessage
	if t.Kind() != reflect.Struct || json.Unmarshal(r.line, &object) != nil {
		return new([]string)
	}
	if r.keys == nil {
		r.keys = keysOf(t)
	}
	absent := slices.Clone(r.keys)
	for key := range object {
		absent = slices.DeleteFunc(absent, func(name string) bool { return strings.EqualFold(name, key) })
	}
	if r.absent == nil || !slices.Equal(*r.absent, absent) {
		r.absent = &absent
	}
	return r.absent
}

func keysOf(t reflect.Type) (keys []string) {
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); f.IsExported() && !f.Anonymous && name != "-" {
			keys = append(keys, cmp.Or(name, f.Name))
		}
	}
	return keys
}

func (r *Reader[T]) decode(line []byte, value *T) *input.Problem {
	problem := func(code, column, message string) *input.Problem {
		return &input.Problem{Code: code, Column: input.Excerpt(column), Value: input.Excerpt(string(line)), Message: input.Excerpt(message)}
	}
	// encoding/json would take bad bytes for U+FFFD, and null for the zero value.
	if r.stream.Garbled(string(line)) {
		return problem(input.BadEncoding, "", r.stream.GarbledMessage())
	}
	if string(line) == "null" {
		return problem(input.Required, "", "the line is null, but a value is required")
	}
	err := json.Unmarshal(line, value)
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return problem(input.Malformed, "", fmt.Sprintf("not valid JSON at byte %d: %v", syntax.Offset, err))
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return problem(input.Invalid, mismatch.Field, fmt.Sprintf("expected %v, found a JSON %s", mismatch.Type, mismatch.Value))
	}
	return problem(input.Invalid, "", err.Error())
}
