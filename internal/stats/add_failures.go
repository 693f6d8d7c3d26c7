package stats

import (
	"context"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/script"
)

type addFailuresRequest struct {
	script.Sequence
	Failures []byte // incidents, as JSON
}

var addFailuresScript = script.New[addFailuresRequest, script.None](Lua, "add_failures.lua")

// longestDelay is how long failures are worth sending. It must stay well under the scripts' MARK_AGE, after which
// Redis no longer knows that their jobs were erased.
const longestDelay = 10 * time.Minute

func (r *Recorder) addFailures(failures []Incident, since time.Time) call {
	request := addFailuresRequest{r.sequence.Take(), codec.EncodeOwn(failures)}
	return func(ctx context.Context) (script.None, error) {
		if time.Since(since) > longestDelay {
			return script.None{}, nil
		}
		return addFailuresScript.Run(ctx, r.home, request)
	}
}
