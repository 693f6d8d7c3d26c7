package worker

import (
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/script"
)

var (
	// ErrNotFound means that a job does not exist, or no longer does: see [Keep].
	ErrNotFound = errNotFound

	// ErrWrongState means that an action does not apply to a job in its present state.
	ErrWrongState = errWrongState

	// ErrBadSignal means that a signal is too large, has a bad name, or is not of the type that its job awaits.
	ErrBadSignal = errBadSignal

	// ErrFull means that Redis refused an enqueue because it has reached maxmemory. Workers carry on.
	ErrFull = errFull

	// ErrNotReplicated means that too few replicas confirmed an enqueue: see [WaitForReplicas].
	ErrNotReplicated = errNotReplicated

	// ErrInterrupted is wrapped by the error that a boundary returns when a job must stop. Return it. A
	// handler that returns anything else after it has still been interrupted.
	ErrInterrupted = errInterrupted
)

// These keep the names of internal packages out of the documentation.
var (
	errNotFound      = queue.ErrNotFound
	errWrongState    = queue.ErrWrongState
	errBadSignal     = queue.ErrBadSignal
	errFull          = script.ErrFull
	errNotReplicated = script.ErrNotReplicated
	errInterrupted   = run.ErrInterrupted
)
