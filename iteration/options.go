package iteration

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/worker"
)

// An Option configures a loop.
type Option func(*settings)

type settings struct {
	parallel       int
	commitEach     bool
	callbacks      Callbacks
	hasCallbacks   bool
	limiter        *rate.Limiter
	throttled      func(context.Context) (bool, error)
	backoff        time.Duration
	report         run.ReportLimits
	maxOutstanding int
	deadline       time.Duration
	decide         func(context.Context, Overdue) (Decision, error)
	dryRun         bool
	batchSize      int
	mistakes       []error
}

func newSettings(sort string, options []Option) (settings, error) {
	s := settings{parallel: 1, report: run.DefaultLimits()}
	for _, option := range options {
		s.require(option != nil, "one of its options is nil")
		if option != nil {
			option(&s)
		}
	}
	if s.maxOutstanding != 0 {
		s.require(sort == saved.SortFanOut, "MaxOutstanding applies only to FanOut: to bound the units that run at once, use Parallel")
		s.require(s.parallel == 1 || s.maxOutstanding == math.MaxInt, "MaxOutstanding cannot be used with Parallel")
	}
	s.require(s.decide == nil || sort == saved.SortFanOut, "Deadline applies only to FanOut: to bound a run, use worker.Timeout")
	s.require(s.parallel == 1 || sort != sortSQL, "EachTx cannot be Parallel, since its transactions commit in order: use FanOut")
	loads := sort == saved.SortLoad || sort == saved.SortDryRun
	s.require(s.parallel == 1 || !loads, "Load cannot be Parallel, since it writes its rows in order: use FanOut")
	s.require(loads || !s.dryRun && s.batchSize == 0, "DryRun and BatchSize apply only to Load")
	return s, worker.Permanent(errors.Join(s.mistakes...))
}

func (s *settings) require(ok bool, format string, args ...any) {
	if !ok {
		s.mistakes = append(s.mistakes, fmt.Errorf(format, args...))
	}
}

// Parallel runs up to n units at once, under one cursor. Their effects are still applied in source
// order, and the loop runs no more than 4n units ahead of the oldest that has not finished. A stop lets
// those in flight finish. After an error, those that came after the failed one run again. No more than
// 10,000 run at once, however large n is.
func Parallel(n int) Option {
	return func(s *settings) {
		s.parallel = min(n, 10_000)
		s.require(n >= 1, "Parallel is %d: it must be at least 1", n)
	}
}

// CommitEveryUnit waits for a commit after each unit, so that a crash repeats only the one in flight.
// It costs a round trip a unit.
func CommitEveryUnit() Option { return func(s *settings) { s.commitEach = true } }

// Rate starts at most n units in each period, evenly spaced. For a limit across jobs, see worker.RatePer.
func Rate(n int, period time.Duration) Option {
	return func(s *settings) {
		s.require(s.limiter == nil, "Rate is given twice, and only one can apply")
		s.limiter = rate.NewLimiter(rate.Limit(float64(n)/period.Seconds()), 1)
		if n == math.MaxInt {
			s.limiter.SetLimit(rate.Inf)
		}
		s.require(n > 0 && period > 0, "Rate is %d in %v: both must be above zero", n, period)
	}
}

// Throttle asks busy, before the first unit and then every 100 ms, whether something else needs the
// resources, such as a replica that lags. If so the job frees its worker's slot, and resumes after
// backoff with no attempt spent.
func Throttle(busy func(ctx context.Context) (bool, error), backoff time.Duration) Option {
	return func(s *settings) {
		s.require(s.throttled == nil, "Throttle is given twice: ask both questions in one function")
		s.throttled, s.backoff = busy, backoff
		s.require(busy != nil && backoff > 0, "Throttle needs a function and a backoff above zero")
	}
}

// MaxRowErrors sets how many errors of one row are reported. One more line counts the rest. The default
// is 100, and a report has room for 9,998, however large n is.
func MaxRowErrors(n int) Option {
	return func(s *settings) {
		s.report.MaxRowErrors = min(n, saved.MaxRowErrors-2)
		s.require(n >= 1, "MaxRowErrors is %d: it must be at least 1", n)
	}
}

// MaxFailedRows sets how many rows of the job may fail. With one more the loop ends in
// [ErrTooManyFailedRows], and its report is intact. The default is 100,000.
func MaxFailedRows(n int64) Option {
	return func(s *settings) {
		s.report.MaxFailedRows = n
		s.require(n >= 0, "MaxFailedRows is %d: it cannot be negative", n)
	}
}

// MaxReportBytes sets how much of Redis's memory the job's row errors may take. Past that the loop ends
// in [ErrTooManyFailedRows]. The default is 32 MiB.
func MaxReportBytes(n int64) Option {
	return func(s *settings) {
		s.report.MaxReportBytes = n
		s.require(n >= 0, "MaxReportBytes is %d: it cannot be negative", n)
	}
}

// A StopReason is why a loop stopped before its end.
type StopReason string

// The reasons.
const (
	StopShutdown  StopReason = "shutdown"
	StopPause     StopReason = "pause" // of the job or its queue
	StopCancel    StopReason = "cancel"
	StopYield     StopReason = "yield"
	StopDisplaced StopReason = "gave way to another job"
	StopThrottle  StopReason = "throttle"
	StopChildren  StopReason = "waiting for children"
	StopLeaseLost StopReason = "lease lost"
	StopError     StopReason = "error"
)

// Callbacks follow a loop's life. Any may be nil. A crash can make one run again, and calls none: for
// what must happen however a job ends, see worker.Finally.
type Callbacks struct {
	Start    func(ctx context.Context) error              // before the first unit
	Resume   func(ctx context.Context) error              // instead of Start, in later runs
	Stop     func(ctx context.Context, reason StopReason) // when the loop stops early, after its commit
	Cancel   func(ctx context.Context)                    // after Stop, if the job was cancelled
	Complete func(ctx context.Context, tally Tally) error // after the last unit

	// Around wraps each unit. It calls unit once, and returns its error or another: anything else fails
	// the unit.
	Around func(ctx context.Context, unit func(context.Context) error) error
}

// On sets a loop's callbacks.
func On(callbacks Callbacks) Option {
	return func(s *settings) {
		s.require(!s.hasCallbacks, "On is given twice: put all callbacks in one")
		s.callbacks, s.hasCallbacks = callbacks, true
	}
}
