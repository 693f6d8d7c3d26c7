package stats

import (
	"context"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

type addFailuresRequest struct {
	script.Sequence
	Failures []byte // incidents, as JSON
}

var addFailuresScript = script.New[addFailuresRequest, script.None](Lua, "add_failures.lua")

// addFailures gives up on failures that have waited so long that Redis may have forgotten that their jobs were erased.
func (r *Recorder) addFailures(failures []Incident, since time.Time) call {
	request := addFailuresRequest{r.sequence.Take(), codec.EncodeOwn(failures)}
	return func(ctx context.Context) (script.None, error) {
		if time.Since(since) > queue.MarkAge*2/3 {
			return script.None{}, nil
		}
		return addFailuresScript.Run(ctx, r.home, request)
	}
}
