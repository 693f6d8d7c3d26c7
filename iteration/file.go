package iteration

import (
	"errors"
	"io"
	"io/fs"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/input"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// ErrBadFile matches the error for a file that no retry can read, such as one that lacks a column. A
// handler can tell its customer so and complete, where it would otherwise be dead.
var ErrBadFile = errBadFile

var errBadFile = input.ErrRefused

// FileProblem returns what is wrong with the file if err matches [ErrBadFile], and otherwise "". It leaves out
// the loop and where the file is stored, so that it can be shown to whoever uploaded it.
func FileProblem(err error) string {
	e, ok := errors.AsType[fileError](err)
	if !ok || !input.Refused(e.cause) {
		return ""
	}
	return e.cause.Error()
}

type fileError struct {
	name  string
	cause error
}

func (e fileError) Error() string { return e.name + ": " + e.cause.Error() }
func (e fileError) Unwrap() error { return e.cause }

// A file is what the sources that read one have in common.
type file struct {
	bucket checkpoint.Bucket
	name   string
	fileSettings
}

func newFile(bucket checkpoint.Bucket, name string, options []FileOption) file {
	f := file{bucket: bucket, name: name}
	for _, option := range options {
		option(&f.fileSettings)
	}
	return f
}

// ended takes only io.EOF itself for the end. One wrapped in a store's error is a broken connection.
func (f file) ended(err error) error {
	if err == io.EOF { //nolint:errorlint // see above
		return nil
	}
	return f.failed(err)
}

// failed names the file, and leaves only trouble with the store to be retried.
func (f file) failed(err error) error {
	err = fileError{f.name, err}
	if input.Refused(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) || errors.Is(err, checkpoint.ErrRefused) {
		return worker.Permanent(err)
	}
	return err
}

func rowErrors(problems ...input.Problem) (errs []progress.RowError) {
	for _, p := range problems {
		errs = append(errs, progress.RowError{Code: p.Code, Column: p.Column, Value: p.Value, Message: p.Message})
	}
	return errs
}
