package admin

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/selection"
	"github.com/baton/baton/worker"
)

const sampleSize = 5

// A chooser decides which jobs go in a selection. It decides once for each job, and for a job's ancestors
// before the job, so a family is judged as one however its members move between lists meanwhile.
type chooser struct {
	*matcher
	action    Action
	selector  *selection.Selector
	selection Selection

	// The keys are hashes of IDs, which keeps a million jobs to about 40 MB.
	decisions map[uint64]decision
	seed      maphash.Seed
}

type decision struct {
	depth      int32 // how many of the job and its ancestors are chosen, and pass the action on to its children
	generation int32
}

func newChooser(m *matcher, action Action) (*chooser, error) {
	if err := action.check(); err != nil {
		return nil, err
	}
	selector := selection.NewSelector(m.store, action.stored())
	return &chooser{matcher: m, action: action, selector: selector, decisions: map[uint64]decision{}, seed: maphash.MakeSeed()}, nil
}

func (c *chooser) key(id string) uint64 { return maphash.String(c.seed, id) }

func (c *chooser) decided(id string) bool {
	_, found := c.decisions[c.key(id)]
	return found
}

func (c *chooser) considerAll(ctx context.Context) error {
	if c.byID != nil {
		if err := c.consider(ctx, []string{c.byID.ID}, false); err != nil {
			return err
		}
	}
	// In the order of life, so that a job which moves on meanwhile is met in its next state.
	states := slices.DeleteFunc(States(), func(s worker.State) bool { return !c.action.appliesTo(s) })
	for _, list := range c.listsOf(states) {
		err := c.store.Scan(ctx, list, func(ids []string) error { return c.consider(ctx, ids, false) })
		if err != nil {
			return err
		}
	}
	return nil
}

// consider decides on the jobs that match. It decides on ancestors whether they match or not, since an
// action passes through a parent to a grandchild.
func (c *chooser) consider(ctx context.Context, ids []string, areAncestors bool) error {
	ids = slices.DeleteFunc(ids, c.decided)
	if len(ids) == 0 {
		return nil
	}
	stored, err := c.store.Jobs(ctx, ids)
	if err != nil {
		return err
	}
	var jobs []queue.Job
	matches, ancestors := map[string]Job{}, map[string]bool{}
	for _, id := range ids {
		job, exists := stored[id]
		if !exists {
			continue
		}
		shown, found, err := c.match(ctx, job)
		if err != nil {
			return err
		}
		if found {
			matches[id] = shown
		} else if !areAncestors {
			continue
		}
		jobs = append(jobs, job)
		for _, ancestor := range c.ancestorsOf(&job) {
			ancestors[ancestor] = true
		}
	}
	if err := c.consider(ctx, slices.Collect(maps.Keys(ancestors)), true); err != nil {
		return err
	}
	return c.decide(ctx, jobs, matches)
}

// ancestorsOf returns the jobs from which the action could reach this one. A pause travels only from
// parent to child. Other actions also come from further up, even if the parent is gone.
func (c *chooser) ancestorsOf(job *queue.Job) []string {
	ids := []string{job.Parent}
	if cut := strings.LastIndexByte(job.ID, '-'); cut > 0 && c.action == Restart {
		ids = append(ids, job.ID[:cut]) // the job that this finaliser belongs to, whose restart replaces it
	}
	if c.action != Pause {
		for _, ancestor := range job.Ancestors() {
			ids = append(ids, ancestor.ID)
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" || id == job.ID })
}

func (c *chooser) match(ctx context.Context, stored queue.Job) (job Job, found bool, err error) {
	if !c.admits(&stored) || !c.action.appliesTo(worker.State(stored.State)) {
		return job, false, nil
	}
	job, err = c.summary(ctx, stored, c.search != nil)
	return job, c.search.finds(&job), err
}

func (c *chooser) decide(ctx context.Context, jobs []queue.Job, matches map[string]Job) error {
	depths, err := c.inheritedDepths(ctx, jobs)
	if err != nil {
		return err
	}
	for i, job := range jobs {
		if c.decided(job.ID) {
			continue // it was decided as the ancestor of another job in this batch
		}
		depth := depths[i]
		shown, found := matches[job.ID]
		switch {
		case !found:
		case depth > 0 && (c.action == Pause || c.action == Restart):
			c.selection.Descendants++
		case shown.refuses(c.action), c.action == Restart && c.isReplaced(&job):
			c.selection.Refused++
		default:
			if err := c.choose(ctx, &job, shown, depth); err != nil {
				return err
			}
			depth++
		}
		c.decisions[c.key(job.ID)] = decision{int32(depth), int32(job.Generation)}
	}
	return nil
}

// isReplaced reports whether an ancestor has been restarted since, and so has started another in the job's place.
func (c *chooser) isReplaced(j *queue.Job) bool {
	return slices.ContainsFunc(j.Ancestors(), func(ancestor job.Ancestor) bool {
		return ancestor.ID != j.ID && int(c.decisions[c.key(ancestor.ID)].generation) > ancestor.Generation
	})
}

// inheritedDepths counts, for each job, the chosen ancestors whose action will reach it. A pause
// reaches only the jobs that it cascades to, while a restart replaces every descendant.
func (c *chooser) inheritedDepths(ctx context.Context, jobs []queue.Job) ([]int, error) {
	depths := make([]int, len(jobs))
	var descendants []queue.Job
	for i, job := range jobs {
		for _, ancestor := range c.ancestorsOf(&job) {
			depths[i] = max(depths[i], int(c.decisions[c.key(ancestor)].depth))
		}
		if depths[i] > 0 {
			descendants = append(descendants, job)
		}
	}
	if c.action != Pause {
		return depths, nil
	}
	reached, err := selection.Reached(ctx, c.store, descendants)
	for i, job := range jobs {
		if !reached[job.ID] {
			depths[i] = 0
		}
	}
	return depths, err
}

func (c *chooser) choose(ctx context.Context, stored *queue.Job, shown Job, depth int) error {
	c.selection.Jobs++
	if len(c.selection.Sample) < sampleSize {
		c.selection.Sample = append(c.selection.Sample, shown)
	}
	return c.selector.Add(ctx, stored, depth)
}

func (c *chooser) finish(ctx context.Context) (Selection, error) {
	id, err := c.selector.Finish(ctx, c.selection.Refused)
	if err != nil {
		return Selection{}, err
	}
	c.selection.ID = id
	return c.selection, nil
}
