package queue

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton/baton/internal/job"
)

// A Position is a job's place in a list. The zero value is before the first.
type Position struct {
	Score int64
	ID    string
}

// A List is the jobs with a tag or, without one, those in a state and in the lanes that a name covers.
type List struct {
	Tag   string
	State job.State
	Lanes job.LaneName
}

// backwards lists put the latest first. The others are in the order that their jobs will run.
func (l List) backwards() bool {
	return l.Tag != "" || l.State.Ended() || l.State == job.Paused || l.State == job.Waiting
}

// order returns the comparison that sorts positions as the list has them.
func (l List) order() func(a, b Position) int {
	if l.backwards() {
		return func(a, b Position) int { return ascending(b, a) }
	}
	return ascending
}

func ascending(a, b Position) int {
	if a.Score != b.Score {
		return cmp.Compare(a.Score, b.Score)
	}
	return cmp.Compare(a.ID, b.ID)
}

// A source is one sorted set of a list, and how far it has been read.
type source struct {
	partition *Partition
	key       string
	at        Position
	ended     bool
}

// Page returns up to limit positions that follow one, merged from every lane and partition. It reads a
// little of each, then more of those that are still in the running.
func (s *Store) Page(ctx context.Context, l List, after Position, limit int) (page []Position, err error) {
	if l.Tag == "" && l.State == job.Running {
		return s.runningPage(ctx, after, limit)
	}
	compare := l.order()
	open, err := gather(ctx, s, func(p *Partition) ([]*source, error) { return p.sources(ctx, l, after) })
	for share := 1 + limit/max(len(open), 1); len(open) > 0 && err == nil; share *= 8 {
		var more []Position
		more, err = gather(ctx, s, func(p *Partition) ([]Position, error) {
			own := slices.DeleteFunc(slices.Clone(open), func(x *source) bool { return x.partition != p })
			return p.readOn(ctx, own, l.backwards(), min(share, limit))
		})
		page = append(page, more...)
		slices.SortFunc(page, compare)
		page = page[:min(len(page), limit)]
		open = slices.DeleteFunc(open, func(x *source) bool {
			return x.ended || len(page) == limit && compare(x.at, page[limit-1]) >= 0
		})
	}
	return page, err
}

func (p *Partition) sources(ctx context.Context, l List, after Position) (sources []*source, err error) {
	if l.Tag != "" {
		err := p.Open(ctx)
		return []*source{{partition: p, key: p.Key("tag:" + l.Tag), at: after}}, err
	}
	indexes, err := p.indexes(ctx, l.State)
	for _, x := range indexes {
		if l.Lanes.Covers(x.LaneName) {
			sources = append(sources, &source{partition: p, key: x.key, at: after})
		}
	}
	return sources, err
}

// runningPage has every lane, since only a job's record names its own.
func (s *Store) runningPage(ctx context.Context, after Position, limit int) (page []Position, err error) {
	_, running, err := s.workersWith(ctx, (*Partition).claimedStubs)
	for _, j := range running {
		if j.ID > after.ID && len(page) < limit {
			page = append(page, Position{ID: j.ID})
		}
	}
	return page, err
}
