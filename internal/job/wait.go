package job

import (
	"fmt"

	"github.com/baton/baton/internal/codec"
)

const (
	// MaxSignal bounds a signal's value, as JSON.
	MaxSignal = 64 << 10
	// MaxEarlySignals bounds the bytes of the signals that a job was not waiting for when they came. Each counts
	// as [LeastSignal] or more.
	MaxEarlySignals = 1 << 20
	// LeastSignal makes that a bound on their number too.
	LeastSignal = 1 << 10

	// Never is the deadline of a wait that has none: the first time that [CheckDue] refuses.
	Never Millis = 7_289_654_400_000

	// DueField and SignalField go before a step's name in a job's hash of waits.
	DueField    = "due:"
	SignalField = "signal:"

	// NoChildren is the Awaits of a job that waits for something else. No count of children is that low, so the
	// last release leaves such a job waiting.
	NoChildren = -1
)

// A Wait is what a job has stopped for, besides its children: a signal, a time, or a join's deadline.
type Wait struct {
	Step    string `json:"step,omitzero"` // empty if it waits for a twin
	Due     Millis `json:"due,omitzero"`
	Outline string `json:"outline,omitzero"` // the JSON of a signal's codec.Outline
	Refused string `json:"refused,omitzero"` // why the handler dropped the last signal
	Sleeps  bool   `json:"sleeps,omitzero"`
	Frees   bool   `json:"frees,omitzero"` // its slot of a limit
}

// Deadline is zero if the wait has none.
func (w *Wait) Deadline() Millis {
	if w.Due >= Never {
		return 0
	}
	return w.Due
}

// Signal returns the type of the signal that is awaited, or nil.
func (w *Wait) Signal() (outline codec.Outline) {
	if w != nil && w.Outline != "" {
		_ = codec.Unmarshal(w.Outline, &outline) // without it the handler still checks what is sent
	}
	return outline
}

// EncodeSignal returns a signal's value as it is stored and compared.
func EncodeSignal(name string, value any) (string, error) {
	if err := CheckName("its name", name); err != nil {
		return "", err
	}
	text, err := codec.Canonical(value)
	if len(text) > MaxSignal {
		return "", fmt.Errorf("it is %d bytes, and the limit is 64 KiB: put the data in a store and send its name", len(text))
	}
	return string(text), err
}
