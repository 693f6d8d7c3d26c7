package admin

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

// A Limit is one key of worker.LimitPer that is in use, or of worker.RatePer that has jobs waiting.
type Limit struct {
	Owner string `json:"owner"` // the kind, or the name given to worker.LimitGroup
	Key   string `json:"key"`   // such as "company=acme"; empty if the limit is on the whole kind

	// Max is how many jobs may hold the key or, if Per is set, start in that time. It is 0 until a worker
	// has published the kind.
	Max int           `json:"max"`
	Per time.Duration `json:"per,omitzero"`

	Held    int64    `json:"held"`
	Waiting int64    `json:"waiting"`
	Holders []string `json:"holders"` // the IDs of up to ten
	Waiters []string `json:"waiters"` // the IDs of the first ten in line
}

// Limits returns up to limit keys after skipping offset of them, and how many there are in all.
func (a *Admin) Limits(ctx context.Context, offset, limit int) (limits []Limit, total int, err error) {
	if offset < 0 {
		return nil, 0, invalid("the offset is %d: it starts at 0", offset)
	}
	if err := checkLimit(limit); err != nil {
		return nil, 0, err
	}
	kinds, err := a.store.Kinds(ctx)
	if err != nil {
		return nil, 0, err
	}
	slices.SortFunc(kinds, func(a, b *job.Kind) int { return strings.Compare(a.Kind, b.Kind) })
	gates, count, err := a.store.Gates(ctx, int64(offset), int64(limit))
	if err != nil {
		return nil, 0, err
	}
	// Read one job of each key to learn its secret fields. The kind is not enough, since a child
	// inherits its parent's.
	samples := make([]string, len(gates))
	for i, gate := range gates {
		samples[i] = slices.Concat(gate.Holders, gate.Waiters, []string{""})[0]
	}
	jobs, err := a.store.Jobs(ctx, samples)
	limits = make([]Limit, len(gates))
	for i, gate := range gates {
		var secret []string
		if job, found := jobs[samples[i]]; found {
			secret = job.Secret
		}
		limits[i] = limitOf(gate, kinds, secret)
	}
	return limits, int(count), err
}

func limitOf(gate queue.Gate, kinds []*job.Kind, secret []string) Limit {
	l := Limit{Owner: gate.Owner, Held: gate.Held, Waiting: gate.Waiting, Holders: gate.Holders, Waiters: gate.Waiters}
	var fields []string
	values := slices.Clone(gate.Values)
	for _, k := range kinds {
		switch {
		case gate.Rate && k.Kind == gate.Owner:
			l.Max, l.Per, fields = int(k.Rate), k.Per.Duration(), k.RateBy
		case !gate.Rate && (k.Group == gate.Owner || k.Group == "" && k.Kind == gate.Owner):
			l.Max, fields = int(k.Limit), k.LimitBy
		default:
			continue
		}
		for i, field := range fields {
			if i < len(values) && (slices.Contains(k.Secret, field) || slices.Contains(secret, field)) {
				values[i] = Redacted
			}
		}
	}
	for i, value := range values {
		// A digest stands for a value that is secret or long, and a short secret can be guessed from it.
		if strings.HasPrefix(value, "#") {
			values[i] = Redacted
		} else if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' {
			values[i] = unquoted
		}
		if len(fields) == len(values) {
			values[i] = fmt.Sprintf("%s=%s", fields[i], values[i])
		}
	}
	l.Key = strings.Join(values, ", ")
	return l
}
