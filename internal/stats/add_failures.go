package stats

import (
	"context"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/script"
)

type addFailuresRequest struct {
	script.Sequence
	Failures []byte // incidents, as JSON
}

var addFailuresScript = script.New[addFailuresRequest, script.None](Lua, "add_failures.lua")

func (r *Recorder) addFailures(failures []Incident) call {
	request := addFailuresRequest{r.sequence.Take(), codec.EncodeOwn(failures)}
	return func(ctx context.Context) (script.None, error) { return addFailuresScript.Run(ctx, r.home, request) }
}
