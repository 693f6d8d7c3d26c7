package worker

import (
	"context"
	"encoding/json"
	"time"

	"github.com/baton/baton/internal/bridge"
)

// Signal gives a job the value for its call of iteration.Await with that name, and wakes the job if it waits
// there. A signal that comes early is kept, also by a job that is paused or dead. The value may take 64 KiB as
// JSON; for JSON that a person typed, pass a [json.RawMessage].
//
// Each name takes one value: the same again returns nil and changes nothing. Another value, or one that comes
// after the deadline or the job's end, is an [ErrWrongState]. One that does not fit the type which the job
// awaits is an [ErrBadSignal]. If that cannot be known yet, the job drops the value when it reads it, and waits on.
func (c *Client) Signal(ctx context.Context, id, name string, value any) error {
	return bridge.Store(c).SendSignal(ctx, id, name, value)
}

// Awaited is the signal that a job waits for.
type Awaited = struct {
	Signal   string          `json:"signal"`
	Deadline time.Time       `json:"deadline,omitzero"` // zero if there is none
	Example  json.RawMessage `json:"example"`           // a value of its type, with zeros to fill in
	Refused  string          `json:"refused,omitzero"`  // why the job dropped the last value that it was sent
}
