package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"
)

// A Position is a job's place in a list. The zero value is before the first.
type Position struct {
	Score int64
	ID    string
}

// A List is the jobs with a tag or, without one, those in a state and in the lanes that a name covers.
type List struct {
	Tag   string
	State State
	Lanes LaneName
}

// backwards lists put the latest first. The others are in the order that their jobs will run.
func (l List) backwards() bool {
	return l.Tag != "" || l.State.Ended() || l.State == Paused || l.State == Waiting
}

func (l List) compare(a, b Position) int {
	if l.backwards() {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.Score, b.Score), cmp.Compare(a.ID, b.ID))
}

// A strand is one sorted set of a list, and how far it has been read.
type strand struct {
	partition *Partition
	key       string
	at        Position
	ended     bool
}

// Page returns up to limit positions that follow one, merged from every lane and partition. It reads a
// little of each, then more of those that are still in the running.
func (s *Store) Page(ctx context.Context, l List, after Position, limit int) (page []Position, err error) {
	if l.Tag == "" && l.State == Running {
		return s.runningPage(ctx, after, limit)
	}
	open, err := gather(ctx, s, func(p *Partition) ([]*strand, error) { return p.strands(ctx, l, after) })
	for share := 1 + limit/max(len(open), 1); len(open) > 0 && err == nil; share *= 8 {
		var more []Position
		more, err = gather(ctx, s, func(p *Partition) ([]Position, error) {
			own := slices.DeleteFunc(slices.Clone(open), func(x *strand) bool { return x.partition != p })
			return p.readOn(ctx, own, l.backwards(), min(share, limit))
		})
		page = append(page, more...)
		slices.SortFunc(page, l.compare)
		page = page[:min(len(page), limit)]
		open = slices.DeleteFunc(open, func(x *strand) bool {
			return x.ended || len(page) == limit && l.compare(x.at, page[limit-1]) >= 0
		})
	}
	return page, err
}

func (p *Partition) strands(ctx context.Context, l List, after Position) (strands []*strand, err error) {
	if l.Tag != "" {
		return []*strand{{partition: p, key: p.key("tag:" + l.Tag), at: after}}, nil
	}
	indexes, err := p.indexes(ctx, l.State)
	for _, x := range indexes {
		if l.Lanes.Covers(x.LaneName) {
			strands = append(strands, &strand{partition: p, key: x.key, at: after})
		}
	}
	return strands, err
}

var pageScript = link("page")

func (p *Partition) readOn(ctx context.Context, strands []*strand, backwards bool, count int) (read []Position, err error) {
	for chunk := range slices.Chunk(strands, min(100, 1+2000/count)) {
		args := []any{backwards, count}
		for _, x := range chunk {
			args = append(args, x.key, x.at.Score, x.at.ID)
		}
		pages, err := replyOf(p.run(ctx, pageScript, args...))
		if err != nil {
			return nil, err
		}
		for i, x := range chunk {
			for pair := range slices.Chunk(pages.list(i), 2) {
				score, _ := strconv.ParseFloat(pair.text(1), 64) // Redis wrote it
				x.at = Position{int64(score), pair.text(0)}
				read = append(read, x.at)
			}
			x.ended = len(pages.list(i)) < 2*count
		}
	}
	return read, nil
}

// runningPage has every lane, since only a job's record names its own.
func (s *Store) runningPage(ctx context.Context, after Position, limit int) (page []Position, err error) {
	claims, err := gather(ctx, s, func(p *Partition) ([]Held, error) { return p.Claims(ctx) })
	for _, held := range claims {
		if held.ID > after.ID {
			page = append(page, Position{ID: held.ID})
		}
	}
	slices.SortFunc(page, List{}.compare)
	return page[:min(len(page), limit)], err
}

// Jobs reads those of the jobs that exist, by ID, without their large payloads and results.
func (s *Store) Jobs(ctx context.Context, ids []string) (map[string]Job, error) {
	jobs, err := gather(ctx, s, func(p *Partition) ([]Job, error) { return p.someJobs(ctx, p.Own(ids)) })
	byID := make(map[string]Job, len(jobs))
	for _, job := range jobs {
		byID[job.ID] = job
	}
	return byID, err
}

// Own returns the IDs that belong to the partition.
func (p *Partition) Own(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		owner, _ := p.store.PartitionOf(id)
		return owner != p
	})
}

func (p *Partition) someJobs(ctx context.Context, ids []string) (all []Job, err error) {
	for chunk := range slices.Chunk(ids, 200) {
		jobs, err := p.Jobs(ctx, chunk, false)
		if err != nil {
			return nil, err
		}
		all = append(all, jobs...)
	}
	return all, nil
}
