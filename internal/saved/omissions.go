package saved

import (
	"context"
	"encoding/json"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
)

// An Omission is a part of a file that a loop did not read, or looked for and did not find.
type Omission struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
	Row    int64  `json:"row,omitzero"`
	Text   string `json:"text"`
}

// Omissions are those of one step. They have a key of their own, because a worker of the release before
// rewrites a step's record without the fields that it does not know.
type Omissions struct {
	List      []Omission `json:"list"`
	Truncated bool       `json:"truncated,omitzero"`
}

// SaveOmissions replaces a step's omissions.
func (c *Commit) SaveOmissions(step string, omissions Omissions) {
	c.write("HSET", untilExpiry, "omissions", step, codec.EncodeOwn(omissions))
}

// Omissions returns what SaveOmissions wrote, without the job's secrets.
func (p Progress) Omissions(ctx context.Context, step string) (omissions Omissions, err error) {
	stored, err := read(ctx, p, func() *redis.StringCmd { return p.redis.HGet(ctx, p.key("omissions"), step) })
	if err != nil || stored == "" {
		return omissions, err
	}
	if err := json.Unmarshal([]byte(stored), &omissions); err != nil || p.secrets == nil {
		return omissions, err
	}
	secrets, err := p.secrets(ctx)
	if err != nil {
		return Omissions{}, err
	}
	for i, o := range omissions.List {
		omissions.List[i].File, omissions.List[i].Text = secrets.Text(o.File), secrets.Text(o.Text)
	}
	return omissions, nil
}
