package engine

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/baton/baton/internal/queue"
)

// A planner decides which queues an exchange draws on.
type planner struct {
	queues []weighted // heaviest first, if strict
	total  float64
	strict bool
}

type weighted struct {
	name   string
	weight int
	draw   float64
}

func newPlanner(weights map[string]int, strict bool) *planner {
	p := &planner{strict: strict}
	for name, weight := range weights {
		p.queues = append(p.queues, weighted{name: name, weight: weight})
		p.total += float64(weight)
	}
	slices.SortFunc(p.queues, func(a, b weighted) int { return cmp.Compare(b.weight, a.weight) })
	return p
}

// plan gives each queue its whole share of want first. What is left, by rounding or because a queue is
// empty, goes to the queues in an order drawn by weight.
func (p *planner) plan(want int) []queue.Turn {
	var turns []queue.Turn
	if want == 0 {
		return nil
	}
	if !p.strict && len(p.queues) > 1 {
		for i := range p.queues {
			q := &p.queues[i]
			q.draw = rand.ExpFloat64() / float64(q.weight)
			if share := int(float64(want) * float64(q.weight) / p.total); share > 0 {
				turns = append(turns, queue.Turn{Queue: q.name, Quota: share})
			}
		}
		slices.SortFunc(p.queues, func(a, b weighted) int { return cmp.Compare(a.draw, b.draw) })
	}
	for _, q := range p.queues {
		turns = append(turns, queue.Turn{Queue: q.name, Quota: want})
	}
	return turns
}
