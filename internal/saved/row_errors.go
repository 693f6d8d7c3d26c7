package saved

import (
	"bytes"
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
)

// MaxRowErrors is the number of indexes that a row's score has room for.
const MaxRowErrors = 10_000

const (
	// maxExactRow is the last row whose scores a float64 can tell apart.
	maxExactRow = 1<<53/MaxRowErrors - 1
	// lineOverhead is about what Redis spends on a member of a sorted set, beside its text.
	lineOverhead = 100
	// LineWeight is what it costs Redis to add a short line to a report.
	LineWeight = 8
)

// A RowError is stored with its row and index, or equal messages would collapse into one member.
type RowError struct {
	Row     int64  `json:"row"`
	Index   int    `json:"index"`
	Code    string `json:"code,omitzero"`
	Column  string `json:"column,omitzero"`
	Value   string `json:"value,omitzero"`
	Message string `json:"message"`
	Detail  string `json:"detail,omitzero"` // for operators
}

// A Line is a row error as a report holds it.
type Line struct {
	score  any
	member []byte
}

// Line encodes the error.
func (e RowError) Line() Line {
	member := codec.EncodeOwn(e)
	if -maxExactRow <= e.Row && e.Row <= maxExactRow {
		return Line{e.Row*MaxRowErrors + int64(e.Index), member}
	}
	// Redis orders members of one score by their text, so the index is padded to sort as a number.
	padded := bytes.Replace(member, fmt.Appendf(nil, `"index":%d`, e.Index), fmt.Appendf(nil, `"index":%4d`, e.Index), 1)
	return Line{float64(e.Row) * MaxRowErrors, padded}
}

// Size is about how many bytes the line takes in Redis.
func (l Line) Size() int64 { return int64(len(l.member) + lineOverhead) }

// AddRowErrors adds to a step's report.
func (c *Commit) AddRowErrors(step string, lines []Line) {
	values := make([]any, 0, 2*len(lines))
	for _, line := range lines {
		values = append(values, line.score, line.member)
	}
	c.add("ZADD", untilExpiry, "errors:"+step, LineWeight/2, values)
}

// ClearRowErrors empties a step's report.
func (c *Commit) ClearRowErrors(step string) { c.write("UNLINK", "", "errors:"+step) }

// HasRowError reports whether a step's report has a line.
func (p Progress) HasRowError(ctx context.Context, step string, line Line) (found bool, err error) {
	_, err = read(ctx, p, func() *redis.FloatCmd {
		score := p.redis.ZScore(ctx, p.key("errors:"+step), string(line.member))
		found = score.Err() == nil
		return score
	})
	return found, err
}

// RowErrors returns a page of a step's errors, in order, without the job's secrets.
func (p Progress) RowErrors(ctx context.Context, step string, offset, limit int64) ([]RowError, error) {
	errs, err := codec.DecodeEach[RowError](p.redis.ZRange(ctx, p.key("errors:"+step), offset, offset+limit-1).Result())
	if err != nil || len(errs) == 0 || p.secrets == nil {
		return errs, err
	}
	secrets, err := p.secrets(ctx)
	if err != nil {
		return nil, err
	}
	for i, e := range errs {
		errs[i] = RowError{e.Row, e.Index, secrets.Text(e.Code), secrets.Text(e.Column), secrets.Text(e.Value), secrets.Text(e.Message), secrets.Text(e.Detail)}
	}
	return errs, nil
}
