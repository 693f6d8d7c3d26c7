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
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/segment"
	"github.com/baton/baton/worker"
)

// A Destination is the file that an [Export] writes. It must be the same in every run of the job, so a
// name with the date in it belongs in the job's arguments or comes from a [Step].
type Destination struct {
	Bucket checkpoint.Bucket

	// Name is the file's name in the bucket. An ending of .gz, .zip or .zst compresses it.
	Name string

	// Format says how rows are written. By default rows of type []byte are written as they are, a name
	// with .jsonl or .ndjson means [AsJSONLines], and anything else is [AsCSV].
	Format Format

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
	outputs := sync.Pool{New: func() any { return &Output[R]{encode: x.encoder.encode} }}
	l := loop[T, C, *Output[R]]{
		sort: "export", source: source, extension: x,
		work: func(ctx context.Context, item *Item[T, C]) (*Output[R], error) {
			out := outputs.Get().(*Output[R])
			out.bytes = out.bytes[:0]
			return out, do(ctx, item.Value, out)
		},
		apply: func(out *Output[R]) {
			if x.writer.Append(out.bytes); x.writer.Full() {
				x.run.CommitSoon()
			}
			outputs.Put(out)
		},
	}
	tally, err := l.execute(ctx, job, name, options)
	return Exported{tally, x.size}, err
}

// An Output takes the rows of one unit, and holds them in memory until the unit ends. It is valid only
// during that unit, and is not safe for concurrent use.
type Output[R any] struct {
	encode func(dst []byte, row any) ([]byte, error)
	bytes  []byte
	row    R // kept here so that encoding it allocates nothing
}

// Write adds a row, and keeps no reference to it. If the row cannot be encoded, it adds nothing and
// returns a permanent error: return that to stop the job, or pass it to [Reject] to carry on.
func (o *Output[R]) Write(row R) error {
	o.row = row
	bytes, err := o.encode(o.bytes, &o.row)
	if err != nil {
		return worker.Permanent(err)
	}
	o.bytes = bytes
	return nil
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
	sealed  bool // an earlier run stored the last segment
	size    int64
}

// exportState is what a resume needs.
type exportState struct {
	Target string `json:"target"` // the file and the shape of its rows
	segment.State
}

func (x *export) restore(ctx context.Context, r *run.Run, step *run.Step) (err error) {
	x.run, x.step = r, step
	if x.size, err = storedResult[int64](step); err != nil || step.Result != nil {
		return err
	}
	if x.Bucket == nil || x.SpillEvery < 0 {
		return worker.Permanent(errors.New("its Destination needs a Bucket, and a SpillEvery that is not negative"))
	}
	if x.encoder, err = newEncoder(x.Format, x.Name, x.rowType); err != nil {
		return worker.Permanent(err)
	}
	key := unitKey(r, step.Name, nil)
	x.file = segment.File{
		Bucket: x.Bucket, Name: x.Name, Ext: x.encoder.ext, Overwrite: x.Overwrite,
		Prefix: segmentRoot + key + "/", Tag: r.ID + " " + key,
	}
	rememberBucket(x.Bucket)
	r.Pace(cmp.Or(x.SpillEvery, 5*time.Second))

	state, err := x.load(ctx)
	if err != nil {
		return err
	}
	x.writer, x.sealed = x.file.Resume(state), state.Sealed
	if state.Segments == 0 {
		x.writer.Append(x.encoder.head)
	}
	return nil
}

// load returns the state to carry on from, and begins the file if nothing is written yet.
func (x *export) load(ctx context.Context) (segment.State, error) {
	var saved exportState
	if x.step.Resumed {
		stored, err := x.run.Progress().State(ctx, x.stateName())
		if err == nil && stored != nil {
			err = json.Unmarshal(stored, &saved)
		}
		if err != nil || saved.Target == x.target() {
			return saved.State, err
		}
	}
	if saved.Segments > 0 {
		// This is retried like any error, since a rollback or the end of a rolling deploy may mend it.
		return saved.State, fmt.Errorf("it began writing %s, and the code now asks for %s. "+
			"Its progress is kept: restore the destination and retry the job, or restart it", saved.Target, x.target())
	}
	state, err := x.file.Begin(ctx, time.Now())
	if err != nil {
		return state, x.failure(err)
	}
	return state, x.run.Aside(func(c *run.Commit) {
		c.AddLeftover(segmentsLeftover(x.file))
		x.saveState(c, state)
	})
}

func (x *export) stateName() string { return "export:" + x.step.Name }

func (x *export) target() string {
	return fmt.Sprintf("%s in %s as %s", x.Name, x.Bucket.URL(), x.encoder.shape)
}

func (x *export) saveState(c *run.Commit, state segment.State) {
	encoded, _ := json.Marshal(exportState{x.target(), state}) // only numbers and text
	c.SaveState(x.stateName(), encoded)
}

// Save implements run.Part.
func (x *export) Save(c *run.Commit) error {
	if x.writer == nil {
		return nil
	}
	if upload := x.writer.Cut(); upload != nil {
		c.Before(func(ctx context.Context) error {
			state, err := upload(ctx)
			x.saveState(c, state)
			return err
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
		x.run.Touch()
		if err := x.run.Flush(); err != nil {
			return err
		}
	}
	// A small file's cursor must not be committed before its one upload, so these saves leave it out.
	save := func(state segment.State) error {
		return x.run.Aside(func(c *run.Commit) { x.saveState(c, state) })
	}
	size, err := x.writer.Publish(ctx, save, func() error { return x.run.Pass(ctx) })
	if err != nil {
		return x.failure(err)
	}
	if err := storeResult(x.step, size); err != nil {
		return err
	}
	x.size = size
	x.run.Advance()
	if err := x.run.Flush(); err != nil {
		return err
	}
	if segmented {
		_ = segment.Clear(ctx, x.Bucket, x.file.Prefix) // what stays is swept when the job ends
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
		x.run.Pace(run.CommitInterval)
	}
	if x.writer != nil {
		x.writer.Close()
		sweepIfStale(ctx, x.run, x.file)
	}
}
