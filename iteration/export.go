package iteration

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/leftover"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/segment"
	"github.com/baton/baton/internal/table/xlsx/xlsxwrite"
	"github.com/baton/baton/worker"
)

// A Destination is the file that an [Export] writes. It must be the same in every run of the job, so a
// name with the date in it belongs in the job's arguments or comes from a [Step].
type Destination struct {
	Bucket checkpoint.Bucket

	// Name is the file's name in the bucket. An ending of .gz, .zip or .zst compresses it.
	Name string

	// Format says how rows are written. By default rows of type []byte are written as they are, a name
	// with .jsonl or .ndjson means [AsJSONLines], one with .xlsx means [AsXLSX], and anything else is [AsCSV].
	Format Format

	// Columns lists the columns of rows that are of type [Record]. Other keys of a record are left out.
	Columns []Column

	// Overwrite lets the export replace the file that stands at Name when it begins.
	Overwrite bool

	// SpillEvery is the longest time between two commits of the loop, each of which uploads a segment. It
	// bounds the work that a crash repeats, and the age of the progress that readers see. The default is 5 s.
	SpillEvery time.Duration
}

// Exported describes a finished export.
type Exported struct {
	Tally
	Size int64 `json:"size"` // of the file, in bytes as stored
}

// Export is [Each] with an output: what do writes to out becomes one file, in source order even if units
// run in parallel. A unit that fails or is rejected leaves none of its rows. The file is exact after any
// number of stops and crashes, and appears at its name only when it is whole.
//
// A file that already stands there is a permanent error, unless the destination says Overwrite. Until
// the end, the output is kept as compressed segments under .baton/ in the same bucket.
func Export[T, C, R any](ctx context.Context, job worker.AnyJob, name string, source Source[T, C], to Destination,
	do func(ctx context.Context, item T, out *Output[R]) error, options ...Option,
) (Exported, error) {
	x := &export{Destination: to, rowType: reflect.TypeFor[R]()}
	defer x.close(ctx)
	buffers := sync.Pool{New: func() any { return &unitRows[R]{encode: x.encoder.encode} }}
	l := loop[T, C, *unitRows[R]]{
		sort: saved.SortExport, source: source, extension: x,
		work: func(ctx context.Context, item *Item[T, C]) (*unitRows[R], error) {
			rows := buffers.Get().(*unitRows[R])
			out := rows.begin()
			err := do(ctx, item.Value, out)
			if failed := out.end(); failed != nil && !reportsProblem(err, item.members) {
				err = fmt.Errorf("it left out a row, and neither returned nor rejected the error: %w", failed)
			}
			return rows, err
		},
		apply: func(rows *unitRows[R]) {
			x.append(rows.bytes)
			if x.writer.Full() {
				x.run.Commits().Soon()
			}
			buffers.Put(rows)
		},
	}
	tally, err := l.execute(ctx, job, name, options)
	return Exported{tally, x.size}, err
}

// An export is the extension that commits a loop's output with its cursor: each commit cuts a segment,
// and reaches Redis only once that is stored.
type export struct {
	Destination
	rowType reflect.Type

	run     *run.Run
	step    *run.Step // has a Result, the file's size, once that is published
	encoder encoder
	file    segment.File
	writer  *segment.Writer
	sheet   xlsxwrite.Position // in a workbook
	sealed  bool               // an earlier run stored the last segment
	size    int64
}

// exportState is what a resume needs.
type exportState struct {
	Target string `json:"target"` // the file and the shape of its rows
	// Spelling is checked as Target is, but only if it is there: the first release drops it.
	Spelling string             `json:"spelling,omitempty"`
	Sheet    xlsxwrite.Position `json:"sheet,omitzero"`
	segment.State
}

func (x *export) restore(ctx context.Context, r *run.Run, step *run.Step) (err error) {
	x.run, x.step = r, step
	x.size, err = storedResult[int64](step)
	if err != nil || step.Result != nil {
		return err
	}
	if x.Bucket == nil || x.SpillEvery < 0 {
		return worker.Permanent(errors.New("its Destination needs a Bucket, and a SpillEvery that is not negative"))
	}
	x.encoder, err = newEncoder(x.Destination, x.rowType)
	if err != nil {
		return worker.Permanent(err)
	}
	key := unitKey(r, step.Name, nil)
	x.file = segment.File{
		Bucket: x.Bucket, Name: x.Name, Ext: x.encoder.ext, Overwrite: x.Overwrite,
		Prefix: leftover.SegmentRoot + key + "/", Tag: r.Job.ID + " " + key,
	}
	if x.encoder.book != nil {
		x.file.Archive = x.encoder.book
	}
	r.Host.Sweeper.Remember(x.Bucket)
	r.Commits().Pace(cmp.Or(x.SpillEvery, 5*time.Second))

	state, err := x.load(ctx)
	if err != nil {
		return err
	}
	if state.Segments > 0 && !state.Sealed {
		if err := x.file.Check(ctx, state.State); err != nil {
			return x.failure(err)
		}
	}
	x.writer, x.sealed = x.file.Resume(state.State), state.Sealed
	if state.Segments > 0 {
		x.sheet = state.Sheet
	} else {
		x.append(x.encoder.head)
	}
	return nil
}

func (x *export) append(rows []byte) {
	if book := x.encoder.book; book != nil {
		book.Append(x.writer, &x.sheet, rows)
	} else {
		x.writer.Append(rows)
	}
}

// load returns the state to carry on from, and begins the file if nothing is written yet.
func (x *export) load(ctx context.Context) (exportState, error) {
	var saved exportState
	if x.step.Resumed {
		stored, err := x.run.Progress().State(ctx, x.stateName())
		if err == nil && stored != nil {
			err = json.Unmarshal(stored, &saved)
		}
		sameSpelling := saved.Spelling == "" || saved.Spelling == x.encoder.spelling
		if err != nil || saved.Target == x.target() && sameSpelling {
			return saved, err
		}
	}
	if saved.Segments > 0 {
		// This is retried like any error, since a rollback or the end of a rolling deploy may mend it.
		return saved, fmt.Errorf("it began writing %s%s, and the code now asks for %s%s. "+
			"Its progress is kept: restore the destination and retry the job, or restart it", saved.Target, saved.Spelling, x.target(), x.encoder.spelling)
	}
	state, err := x.file.Begin(ctx, time.Now())
	if err != nil {
		return saved, x.failure(err)
	}
	return exportState{State: state}, x.run.Commits().Write(func(c *run.Commit) {
		c.AddLeftover(leftover.Segments(x.file.Bucket, x.file.Prefix))
		c.NoteFile(x.Name + " in " + x.Bucket.URL())
		x.saveState(c, state, xlsxwrite.Position{})
	})
}

func (x *export) stateName() string { return "export:" + x.step.Name }

func (x *export) target() string {
	return fmt.Sprintf("%s in %s as %s", x.Name, x.Bucket.URL(), x.encoder.shape)
}

func (x *export) saveState(c *run.Commit, state segment.State, sheet xlsxwrite.Position) {
	encoded, _ := json.Marshal(exportState{x.target(), x.encoder.spelling, sheet, state}) // only numbers and text
	c.SaveState(x.stateName(), encoded)
}

// Save implements run.Part.
func (x *export) Save(c *run.Commit) error {
	if x.writer == nil {
		return nil
	}
	if upload := x.writer.Cut(); upload != nil {
		sheet := x.sheet // as of this cut, since the loop goes on during the upload
		c.Before(func(ctx context.Context) error {
			state, err := upload(ctx)
			x.saveState(c, state, sheet)
			return x.failure(err)
		})
	}
	return nil
}

func (x *export) finish(ctx context.Context) (err error) {
	if x.step.Result != nil {
		return nil
	}
	segmented := x.sealed || x.writer.End()
	if segmented {
		x.run.Commits().Touch()
		if err := x.run.Commits().Flush(); err != nil {
			return err
		}
	}
	// A small file's cursor must not be committed before its one upload, so these saves leave it out.
	save := func(state segment.State) error {
		return x.run.Commits().Write(func(c *run.Commit) { x.saveState(c, state, x.sheet) })
	}
	size, err := x.writer.Publish(ctx, save, func() error { return x.run.Pass(ctx) })
	if err != nil {
		return x.failure(err)
	}
	if err := storeResult(x.step, size); err != nil {
		return err
	}
	x.size = size
	x.step.Advance()
	if err := x.run.Commits().Flush(); err != nil {
		return err
	}
	if segmented {
		_ = leftover.Clear(ctx, x.Bucket, x.file.Prefix) // what stays is swept when the job ends
	}
	return nil
}

func (x *export) failure(err error) error {
	if segment.Hopeless(err) {
		return worker.Permanent(fmt.Errorf("%s in %s: %w", x.Name, x.Bucket.URL(), err))
	}
	return err
}

func (x *export) close(ctx context.Context) {
	if x.run != nil {
		x.run.Commits().Pace(run.CommitInterval)
	}
	if x.writer != nil {
		x.writer.Close()
		sweepIfStale(ctx, x.run, x.file)
	}
}
