package iteration

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/worker"
)

// An Output takes the rows of one unit, and holds them in memory until the unit ends. It is safe for
// concurrent use.
type Output[R any] struct {
	mu   sync.Mutex
	rows *unitRows[R] // nil once the unit has ended, since a later unit reuses them
	err  error        // of the first Write that failed
}

// unitRows are the encoded rows of one unit.
type unitRows[R any] struct {
	encode func(dst []byte, row any) ([]byte, error)
	bytes  []byte
	row    R // kept here so that encoding it allocates nothing

	unused []Output[R] // no Output serves two units, so they are allocated many at a time
}

// begin empties the rows, and returns the Output of their next unit.
func (r *unitRows[R]) begin() *Output[R] {
	if len(r.unused) == 0 {
		r.unused = make([]Output[R], 16)
	}
	out := &r.unused[0]
	out.rows, r.unused, r.bytes = r, r.unused[1:], r.bytes[:0]
	return out
}

// Write adds a row, and keeps no reference to it. If the row cannot be encoded, it adds nothing and
// returns a permanent error: return that to stop the job, or pass it to [Reject] to carry on.
// A unit that does neither fails with it. Write also fails once the unit has ended.
func (o *Output[R]) Write(row R) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	rows := o.rows
	if rows == nil {
		return worker.Permanent(errors.New("the Output's unit has ended: write each row before its unit returns"))
	}
	rows.row = row
	bytes, err := rows.encode(rows.bytes, &rows.row)
	if err != nil {
		err = worker.Permanent(err)
		o.err = cmp.Or(o.err, err)
		return err
	}
	rows.bytes = bytes
	return nil
}

// end refuses further rows, and returns the error of a Write that failed.
func (o *Output[R]) end() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.rows = nil
	return o.err
}

// reportsProblem reports whether a unit that returned err has failed, or has rejected itself or part of its batch.
func reportsProblem(err error, batch []member) bool {
	if err != nil && !errors.Is(run.Safe(err), Break) {
		return true
	}
	return slices.ContainsFunc(batch, func(m member) bool { return len(m.rejected) > 0 })
}
