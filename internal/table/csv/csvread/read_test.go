package csvread

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/input"
)

type (
	Options = table.Options
	Cursor  = table.Cursor
)

func store(t testing.TB, content string) checkpoint.Bucket {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "f"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return checkpoint.Dir(dir)
}

type result[T any] struct {
	Header   []string
	Titles   []table.Title
	Rows     []T
	Problems []string // "row column code"
	messages string
	cursors  []Cursor
	ended    bool // at 100%
}

func readFrom[T any](t testing.TB, bucket checkpoint.Bucket, o Options, after *Cursor) (got result[T], err error) {
	if err := o.Prepare(); err != nil {
		return got, err
	}
	var schema *table.Schema
	if typ := reflect.TypeFor[T](); typ != reflect.TypeFor[[]string]() {
		if schema, err = table.StructSchema(typ, nil); err != nil {
			return got, err
		}
	}
	r, err := Open(t.Context(), bucket, "f", o, schema, after)
	if err != nil {
		return got, err
	}
	defer r.Close()
	layout := r.Head().Layout
	match := schema.Match(layout)
	if match.Err != nil {
		return got, match.Err
	}
	var value T
	decoder := table.NewDecoder(&value, match, layout, o)
	got.Header, got.Titles = layout.Header, r.Head().Titles
	for {
		row, err := r.Next()
		if errors.Is(err, io.EOF) {
			return got, nil
		} else if err != nil {
			return got, err
		}
		problems := decoder.Decode(row)
		if problems == nil {
			got.Rows = append(got.Rows, value)
		}
		for _, p := range problems {
			got.Problems = append(got.Problems, fmt.Sprintf("%d %s %s", row.Row, p.Column, p.Code))
			got.messages += p.Message + "\n"
		}
		got.cursors = append(got.cursors, table.Cursor{Mark: row.Mark, Layout: layout})
		got.ended = row.Position == row.Size
	}
}

// read also checks that a resume after any row gives the rest of the same result.
func read[T any](t testing.TB, content string, o Options) (result[T], error) {
	t.Helper()
	bucket := store(t, content)
	whole, err := readFrom[T](t, bucket, o, nil)
	if err != nil {
		return whole, err
	}
	for i := 0; i < len(whole.cursors); i += 1 + len(whole.cursors)/10 {
		var after Cursor
		if stored, err := json.Marshal(whole.cursors[i]); err != nil || json.Unmarshal(stored, &after) != nil {
			t.Fatalf("the cursor does not survive JSON: %v", err)
		}
		rest, err := readFrom[T](t, bucket, o, &after)
		sameMarks := slices.EqualFunc(rest.cursors, whole.cursors[i+1:], func(a, b Cursor) bool { return a.Mark == b.Mark })
		if err != nil || !sameMarks || !endsWith(whole.Rows, rest.Rows) || !endsWith(whole.Problems, rest.Problems) {
			t.Fatalf("resumed after row %d: %+v, %v\nunbroken: %+v", after.Row, rest, err, whole)
		}
	}
	return whole, nil
}

func endsWith[T any](all, end []T) bool {
	return len(end) == 0 || len(end) <= len(all) && reflect.DeepEqual(all[len(all)-len(end):], end)
}

func mustRead[T any](t testing.TB, content string, o Options) result[T] {
	t.Helper()
	got, err := read[T](t, content, o)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func wantRefusal(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if !input.Refused(err) || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want a refusal with %q", err, word)
		}
	}
}

func encode(t testing.TB, name, text string) string {
	t.Helper()
	encoding, err := htmlindex.Get(name)
	if err == nil {
		text, err = encoding.NewEncoder().String(text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	w.Close()
	return b.String()
}

func zstded(text string) string {
	return string(zstd.EncodeTo(nil, []byte(text)))
}
