package scaling

import (
	"context"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

const (
	// maxHistory is how many decisions a pool keeps: about a day's.
	maxHistory = 2000
	// retention is how long a pool outlives its last decision.
	retention = 48 * time.Hour
)

type recordRequest struct {
	script.Turn
	Pool      string
	Decision  []byte
	Memory    string
	Notable   bool
	Retention job.Millis
}

var recordScript = script.New[recordRequest, script.None](Lua, "record.lua")

// EndTurn stores the pool, and adds its latest decision to the history if that is notable or the
// history has none from the last minute. With no decision it only ends the turn. A turn that has lapsed
// stores nothing.
func (s Store) EndTurn(ctx context.Context, pool Pool, token string, notable bool) error {
	turn := turnOf(pool.Name, token)
	if pool.Latest.At == 0 {
		return s.home.EndTurn(ctx, turn)
	}
	_, err := recordScript.Run(ctx, s.home, recordRequest{turn, pool.Name, codec.EncodeOwn(pool.Latest), pool.Memory, notable, job.MillisIn(retention)})
	return err
}
