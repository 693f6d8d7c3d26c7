package iteration

import (
	"context"
	"reflect"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/input"
	"github.com/baton/baton/internal/table/jsonl"
)

// A JSONLinesCursor is a position in one version of a JSON Lines file.
type JSONLinesCursor struct{ linesCursor }

type linesCursor = jsonl.Cursor

// JSONLines gives the value on each line of a file, decoded by encoding/json. A line that does not decode
// goes in the job's report under its number, and the loop carries on. The file is opened as by [CSV].
func JSONLines[T any](bucket checkpoint.Bucket, name string, options ...FileOption) Source[T, JSONLinesCursor] {
	f := newFile(bucket, name, options)
	return SourceFunc[T, JSONLinesCursor](func(ctx context.Context, after *JSONLinesCursor, yield func(Item[T, JSONLinesCursor]) bool) error {
		o := table.Options{Encoding: f.options.Encoding, MaxRecordSize: f.options.MaxRecordSize}
		if !reflect.DeepEqual(f.fileSettings, fileSettings{options: o}) {
			return f.failed(input.Refuse("JSONLines takes only the options Encoding and MaxRecordSize"))
		}
		var from *linesCursor
		if after != nil {
			from = &after.linesCursor
		}
		lines, err := jsonl.Open[T](ctx, bucket, name, o.Encoding, o.MaxRecordSize, from)
		if err != nil {
			return f.failed(err)
		}
		defer lines.Close()
		origin := scopeIn(ctx).provenance
		for {
			value, problem, err := lines.Next()
			if err != nil {
				return f.ended(err)
			}
			item := Item[T, JSONLinesCursor]{Value: value, Cursor: JSONLinesCursor{lines.Cursor}, Row: lines.Cursor.Line}
			item.Position, item.Size = lines.Progress()
			if problem != nil {
				item.Problems = rowErrors(*problem)
			} else if origin != nil && origin.wantsAbsent {
				item.absent = lines.Absent()
				origin.absent = item.absent
			}
			if !yield(item) {
				return nil
			}
		}
	})
}
