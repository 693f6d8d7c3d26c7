package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/baton/baton/internal/saved"
)

// These bound a job's report, unless a loop says otherwise.
const (
	defaultRowErrors   = 100
	defaultFailedRows  = 100_000
	defaultReportBytes = 32 << 20
)

const (
	maxErrorText = 1000
	// usualLineSize stands in for the lines that a worker of the release before added without weighing them.
	usualLineSize = 250
)

// ErrTooManyFailedRows matches the error for a report that is past one of its limits.
var ErrTooManyFailedRows = errors.New("too many rows have failed")

// ReportLimits bound the row errors of a job.
type ReportLimits struct {
	MaxRowErrors   int
	MaxFailedRows  int64
	MaxReportBytes int64
}

// DefaultLimits returns those of a loop with no options.
func DefaultLimits() ReportLimits {
	return ReportLimits{defaultRowErrors, defaultFailedRows, defaultReportBytes}
}

// measures are kept beside a step's record, which a worker of the release before would rewrite without them.
type measures struct {
	Lines    int64 `json:"lines,omitzero"`    // of its report
	Bytes    int64 `json:"bytes,omitzero"`    // of those lines
	Furthest int64 `json:"furthest,omitzero"` // the most rows that one run of a hand-written loop has counted
	Full     bool  `json:"full,omitzero"`     // such a loop went past the report's limits

	InStep stepCount `json:"in_step,omitzero"`
}

// A stepCount is what a hand-written loop has counted in the last plain step that used its counter.
type stepCount struct {
	Name     string `json:"name"`
	Rows     int64  `json:"rows"`     // in the last run
	Furthest int64  `json:"furthest"` // in any
}

func (s *Step) measuresName() string { return "measures:" + s.Name }

func (s *Step) loadMeasures(ctx context.Context) error {
	if s.Errors == 0 && s.Sort != saved.SortManual {
		return nil
	}
	stored, err := s.run.Progress().State(ctx, s.measuresName())
	if err == nil && stored != nil {
		err = json.Unmarshal(stored, &s.measures)
	}
	unweighed := max(s.Errors-s.measures.Lines, 0)
	s.measures.Lines = s.Errors
	s.measures.Bytes += unweighed * usualLineSize
	s.savedMeasures = s.measures
	return err
}

func (s *Step) saveReport(c *Commit) {
	if len(s.lines) > 0 {
		c.AddRowErrors(s.Name, s.lines)
		s.lines = nil
	}
	if s.measures != s.savedMeasures {
		encoded, _ := json.Marshal(s.measures) // only numbers and a name
		c.SaveState(s.measuresName(), encoded)
		s.savedMeasures = s.measures
	}
}

// Lines returns a row's errors as the report will keep them, once it has grown by so many bytes. The
// rest of a unit that fills the report gets one short line a row.
func (s *Step) Lines(row int64, errs []saved.RowError, growth int64) []saved.RowError {
	if _, bytes := s.report(); bytes+growth > s.MaxReportBytes {
		return []saved.RowError{{Row: row, Code: "report_full", Message: "the report has no room for this row's errors"}}
	}
	return trim(row, errs, s.MaxRowErrors)
}

// trim numbers a row's errors, keeps at most so many, and cuts their texts.
func trim(row int64, errs []saved.RowError, most int) []saved.RowError {
	if over := len(errs) - most; over > 0 {
		errs = append(errs[:most:most], saved.RowError{
			Code: "more_errors", Value: fmt.Sprint(over), Message: fmt.Sprintf("and %d more in this row", over),
		})
	}
	lines := make([]saved.RowError, len(errs))
	for i, e := range errs {
		lines[i] = saved.RowError{
			Row: row, Index: i, Code: Clip(e.Code, maxErrorText), Column: Clip(e.Column, maxErrorText),
			Value: Clip(e.Value, maxErrorText), Message: Clip(e.Message, maxErrorText), Detail: Clip(e.Detail, maxErrorText),
		}
	}
	return lines
}

// Reject counts a row as failed and adds its errors to the report. It returns what CheckReport does.
func (s *Step) Reject(row int64, errs []saved.RowError) error {
	for _, e := range s.Lines(row, errs, 0) {
		line := e.Line()
		s.lines = append(s.lines, line)
		s.Errors++
		s.Measure(line.Size())
		s.run.lazyState.commits.Weigh(saved.LineWeight + int(line.Size())/saved.BytesPerWeight)
	}
	s.Failed++
	return s.CheckReport()
}

// Measure adds to the size of the job's report, once the new lines are counted in Errors.
func (s *Step) Measure(size int64) {
	s.measures.Lines = s.Errors
	s.measures.Bytes += size
}

// ClearReport removes the step's row errors, and waits until Redis has done so.
func (s *Step) ClearReport() error {
	s.measures = measures{}
	return s.run.Commits().Write(func(c *Commit) { c.ClearRowErrors(s.Name) })
}

// report measures the report whose limits the step is under: the job's, or a dry run's own.
func (s *Step) report() (failed, bytes int64) {
	for _, step := range s.run.allSteps() {
		if step == s || step.Sort != saved.SortDryRun && s.Sort != saved.SortDryRun {
			failed, bytes = failed+step.Failed, bytes+step.measures.Bytes
		}
	}
	return failed, bytes
}

// FailuresLeft is how many more of the step's rows may fail without ending it.
func (s *Step) FailuresLeft() int64 {
	failed, _ := s.report()
	return max(s.MaxFailedRows-failed, 0)
}

// CheckReport returns a permanent error if the step has failed rows and the job is past a limit. A
// resume asks again, since a stop or a crash may have come between that row and the job's end.
func (s *Step) CheckReport() error {
	failed, bytes := s.report()
	switch {
	case s.Failed == 0:
		return nil
	case failed > s.MaxFailedRows:
		return Permanent(fullReport(fmt.Sprintf("more than %d rows have failed: see the report, or raise MaxFailedRows", s.MaxFailedRows)))
	case bytes > s.MaxReportBytes:
		return Permanent(fullReport(fmt.Sprintf("the errors of %d failed rows take more than %d bytes: see the report, or raise MaxReportBytes", failed, s.MaxReportBytes)))
	}
	return nil
}

type fullReport string

func (f fullReport) Error() string { return string(f) }
func (fullReport) Unwrap() error   { return ErrTooManyFailedRows }

// Clip cuts a text to about limit bytes of valid UTF-8.
func Clip(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
