package iteration

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/progress"
)

// ErrTooManyFailedRows matches the error of a loop that went past [MaxFailedRows] or [MaxReportBytes].
// Returned, it makes the job dead. A handler may instead tell its customer so, and complete.
var ErrTooManyFailedRows = errTooManyFailedRows

var errTooManyFailedRows = run.ErrTooManyFailedRows

type rejection []progress.RowError

func (r rejection) Error() string { return "rejected: " + r[0].Error() }

// Reject returns an error that puts the unit in the job's report and lets the loop carry on. Each
// problem is a line there; make it a [progress.RowError] to give a code, column and value.
func Reject(problems ...error) error { return toRejection(problems) }

func toRejection(problems []error) (r rejection) {
	for _, problem := range problems {
		problem = run.Safe(problem)
		if detailed, ok := errors.AsType[progress.RowError](problem); ok {
			r = append(r, detailed)
		} else if problem != nil {
			r = append(r, progress.RowError{Message: problem.Error()})
		}
	}
	if r == nil {
		return rejection{{Message: "no reason was given"}}
	}
	return r
}

// RejectAt rejects element i of the batch that ctx belongs to, while the others count as done. Like
// all that a unit records, it takes effect only if the unit does not fail. It panics outside a unit of
// [Batches], or if the batch has no such element.
func RejectAt(ctx context.Context, i int, problems ...error) {
	info, _ := ctx.Value(unitInfoKey{}).(unitInfo)
	at := info.element("RejectAt", i)
	m := &(*info.members)[at]
	m.rejected = append(m.rejected, toRejection(problems)...)
}

func hasReadable(members []member) bool {
	return slices.ContainsFunc(members, func(m member) bool { return len(m.problems) == 0 })
}

// report counts the rows of a unit that has problems, or is a batch.
func (l *loop[T, C, R]) report(item *Item[T, C], ofUnit []progress.RowError) (err error) {
	for row, errs := range l.rowsOf(item, ofUnit) {
		if errs == nil {
			l.step.Done++
		} else {
			err = cmp.Or(err, l.step.Reject(row, errs))
		}
	}
	return err
}

// rowsOf gives the number and errors of each row of the next unit.
func (l *loop[T, C, R]) rowsOf(item *Item[T, C], ofUnit []progress.RowError) iter.Seq2[int64, []saved.RowError] {
	return func(yield func(int64, []saved.RowError) bool) {
		members, first := item.members, l.step.Done+l.step.Failed+1
		if members == nil {
			members = []member{{row: item.Row}}
		}
		for i, m := range members {
			problems := m.problems
			if len(problems) == 0 {
				problems = slices.Concat(m.rejected, ofUnit)
			}
			if !yield(cmp.Or(m.row, first+int64(i)), stored(problems)) {
				return
			}
		}
	}
}

func stored(problems []progress.RowError) (errs []saved.RowError) {
	for _, problem := range problems {
		errs = append(errs, saved.RowError(problem))
	}
	return errs
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func isRejection(err error) bool { return errors.As(err, new(rejection)) }
