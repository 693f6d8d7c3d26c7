package alerts

import (
	"context"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// retention is how long alerts outlive their monitor.
const retention = 7 * 24 * time.Hour

type saveRequest struct {
	script.Turn
	Name      string
	State     []byte
	Retention job.Millis
	Events    [][]byte
}

type saveReply struct{ Saved bool }

var saveScript = script.New[saveRequest, saveReply](Lua, "save.lua")

// Save stores a state and adds events to the history, if token still has the turn.
func (s Store) Save(ctx context.Context, state MonitorState, token string, events []Alert) (saved bool, err error) {
	request := saveRequest{turnOf(state.Name, token), state.Name, codec.EncodeOwn(state), job.MillisIn(retention), encode(events)}
	reply, err := saveScript.Run(ctx, s.home, request)
	return reply.Saved, err
}

func encode(events []Alert) (encoded [][]byte) {
	for _, event := range events {
		encoded = append(encoded, codec.EncodeOwn(event))
	}
	return encoded
}
