package integration_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"iter"
	"maps"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
)

// chapters is an Archive whose entries end in a full stop.
type chapters struct{}

func (chapters) EntryName(index int) string { return fmt.Sprint("chapter", index) }
func (chapters) EntryEnd() string           { return "." }

func (chapters) Index(entries int) iter.Seq2[string, string] {
	return maps.All(map[string]string{"contents": fmt.Sprint(entries)})
}

// In a script, a slash begins the next entry, and a bar cuts a segment and changes the Writer.
func TestEntriesAreWholeWhereverSegmentsAreCut(t *testing.T) {
	eachStore(t, func(t *testing.T, bucket checkpoint.Bucket) {
		for i, script := range []string{"ab/c/d", "a|b/c/d", "ab|/c|/|d|", "ab/|c/d"} {
			e := begin(t, bucket, fmt.Sprint("book", i))
			e.Archive = chapters{}
			w := e.resume()
			for _, step := range []byte(script) {
				switch step {
				case '/':
					w.NextEntry()
				case '|':
					e.cut(w)
					w = e.resume()
				default:
					w.Append([]byte{step})
				}
			}
			e.end(w)
			_, err := w.Publish(t.Context(), e.save, carryOn)
			e.want(err, nil)
			if got := e.entries(); got != "chapter0=ab. chapter1=c. chapter2=d. contents=3" {
				t.Errorf("%s gives %s", script, got)
			}
		}
	})
}

func (e *export) entries() string {
	obj, err := e.Bucket.Stat(e.Context(), e.Name)
	e.want(err, nil)
	body, err := e.Bucket.Read(e.Context(), obj, 0)
	e.want(err, nil)
	defer body.Close()
	stored, err := io.ReadAll(body)
	e.want(err, nil)
	archive, err := zip.NewReader(bytes.NewReader(stored), obj.Size)
	e.want(err, nil)
	var entries []string
	for _, file := range archive.File {
		r, err := file.Open()
		e.want(err, nil)
		content, err := io.ReadAll(r)
		e.want(err, nil)
		entries = append(entries, file.Name+"="+string(content))
	}
	return strings.Join(entries, " ")
}
