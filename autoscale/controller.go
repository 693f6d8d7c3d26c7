package autoscale

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/scaling"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/worker"
)

const (
	// turnLength is how long a controller that dies mid-decision holds the others up.
	turnLength = time.Minute
	// decisionTimeout ends a decision, with its call to the target, well within its turn.
	decisionTimeout = 45 * time.Second
)

// ErrBusy means that another controller of the pool is deciding at this moment.
var ErrBusy = errors.New("another controller of this pool is deciding")

// A Controller sizes one pool of workers. Any number may run for the same
// pool: one acts at a time, on a memory that they share in Redis. It is safe
// for concurrent use.
type Controller struct {
	store  *queue.Store
	target Target
	config Config

	mu       sync.Mutex
	token    string // of a turn that may still be ours, because it could not be ended
	decided  bool   // whether this controller has completed a decision
	dryState *state // the memory of a dry run

	interval time.Duration // until the next decision; zero if that is up to the caller
}

// New returns a controller. With a nil target it only records its decisions,
// for [Controller.Desired] and the dashboard.
func New(client *worker.Client, target Target, config Config) (*Controller, error) {
	config = config.withDefaults()
	config.Queues = maps.Clone(config.Queues)
	if err := errors.Join(config.validate(), job.CheckName("the pool's name", config.Pool)); err != nil {
		return nil, fmt.Errorf("autoscale: %w", err)
	}
	if client == nil {
		return nil, errors.New("autoscale: the client is nil")
	}
	return &Controller{store: bridge.Store(client), target: target, config: config}, nil
}

// Run decides every Config.Interval until ctx ends, and then returns nil. It
// logs an error and carries on, except for [ErrUnknownQueue], which it returns.
func (c *Controller) Run(ctx context.Context) error {
	ticker := time.NewTicker(c.config.Interval)
	defer ticker.Stop()
	log := c.config.Logger.With("pool", c.config.Pool)
	if c.config.DryRun {
		log = log.With("dry_run", true)
	}
	for steady := false; ; {
		d, err := c.once(ctx, c.config.Interval)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, ErrUnknownQueue):
			return err
		case errors.Is(err, ErrBusy):
		case err != nil:
			log.ErrorContext(ctx, "autoscale: decision failed", "error", err)
			steady = false
		case !steady || d.Replicas != d.From:
			log.InfoContext(ctx, "autoscale: decided", "from", d.From, "replicas", d.Replicas, "reason", d.Reason)
			steady = true
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// Once makes one decision and acts on it, as from cron. If it cannot read the
// demand, it does not call the target.
func (c *Controller) Once(ctx context.Context) (Decision, error) { return c.once(ctx, 0) }

func (c *Controller) once(ctx context.Context, interval time.Duration) (d Decision, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interval = interval
	ctx, cancel := context.WithTimeout(ctx, decisionTimeout)
	defer cancel()
	if c.config.DryRun {
		d, err = c.dryRun(ctx)
	} else {
		d, err = c.takeTurn(ctx)
	}
	if err != nil {
		return Decision{}, fmt.Errorf("autoscale: pool %q: %w", c.config.Pool, err)
	}
	c.decided = true
	return d, nil
}

func (c *Controller) dryRun(ctx context.Context) (Decision, error) {
	if c.dryState == nil {
		pool, err := scaling.In(c.store.Keyspace).Pool(ctx, c.config.Pool)
		if err != nil {
			return Decision{}, err
		}
		c.dryState = new(recall(pool))
	}
	d, next, err := c.decide(ctx, *c.dryState)
	if err == nil {
		*c.dryState = next
	}
	return d, err
}

func (c *Controller) takeTurn(ctx context.Context) (d Decision, err error) {
	c.token = cmp.Or(c.token, script.NewToken())
	ours, err := scaling.In(c.store.Keyspace).TakeTurn(ctx, c.config.Pool, c.token, turnLength)
	if err == nil && !ours {
		return d, ErrBusy
	}
	// After an error the turn may be ours all the same, if only the reply was lost.
	outcome, notable := scaling.Pool{Name: c.config.Pool}, false
	if err == nil {
		d, notable, err = c.act(ctx, &outcome)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if unrecorded := scaling.In(c.store.Keyspace).EndTurn(ctx, outcome, c.token, notable); unrecorded == nil {
		c.token = ""
	} else if err == nil {
		err = fmt.Errorf("recording the decision for %d replicas: %w", d.Replicas, unrecorded)
	}
	return d, err
}

// act decides, calls the target, and fills in what is to be stored.
func (c *Controller) act(ctx context.Context, outcome *scaling.Pool) (d Decision, notable bool, err error) {
	pool, err := scaling.In(c.store.Keyspace).Pool(ctx, c.config.Pool)
	if err != nil {
		return d, false, err
	}
	d, next, err := c.decide(ctx, recall(pool))
	if err == nil {
		err = c.checkName(pool, d.At)
	}
	if err != nil {
		return d, false, err
	}
	outcome.Latest, outcome.Memory = d.record(), pool.Memory
	outcome.Latest.NextBy, outcome.Latest.ColdStart = c.nextBy(pool.Latest.At.Time(), d.At), c.config.coldStart()
	if c.mustApply(d, next) {
		// A process that was frozen may have slept through its turn.
		err = ctx.Err()
		if err == nil {
			err = c.target.Scale(ctx, d.Replicas)
		}
		if err != nil {
			err = fmt.Errorf("scaling from %d to %d replicas: %w", d.From, d.Replicas, err)
			outcome.Latest.Replicas, outcome.Latest.Error = d.From, err.Error()
			return d, pool.Latest.Error == "", err
		}
		next.Applied = d.At
	}
	memory, err := json.Marshal(next)
	outcome.Memory = string(memory)
	return d, d.Replicas != d.From || pool.Latest.Error != "", err
}

// nextBy is when the pool counts as unwatched if nobody has decided again.
func (c *Controller) nextBy(previous, now time.Time) job.Millis {
	const spare = 10 * time.Second
	switch {
	case c.interval > 0:
		return job.MillisAt(now.Add(2*c.interval + spare))
	case previous.IsZero():
		return 0
	}
	return job.MillisAt(now.Add(max(2*now.Sub(previous)+spare, scaling.LongestSilence)))
}

// coldStart is for a pool that scales to zero: see [scaling.Decision].
func (c Config) coldStart() map[string]job.Millis {
	if c.Min > 0 {
		return nil
	}
	targets := c.Queues
	if len(targets) == 0 {
		targets = map[string]time.Duration{"": c.Within}
	}
	waits := map[string]job.Millis{}
	for queue, within := range targets {
		waits[queue] = job.MillisIn(min(within, forever) + c.Boot)
	}
	return waits
}

// checkName refuses a name under which controllers are deciding for wholly other queues, since each pool
// would be given the other's count.
func (c *Controller) checkName(pool scaling.Pool, now time.Time) error {
	theirs := slices.Sorted(maps.Keys(recall(pool).Flows))
	ours := func(queue string) bool { return len(c.config.Queues) == 0 || c.config.Queues[queue] > 0 }
	if len(theirs) == 0 || slices.ContainsFunc(theirs, ours) || now.Sub(pool.Latest.At.Time()) > c.staleAfter() {
		return nil
	}
	return fmt.Errorf("a pool of the queues %q has this name: give each pool its own", theirs)
}

// staleAfter is the age at which a decision shows that its controllers have stopped.
func (c *Controller) staleAfter() time.Duration { return 2*c.config.Interval + turnLength }

// mustApply reports whether to call the target: when the count changes, and also when the fleet has
// had time to reach it and has not, since a deploy or a person may have set another.
func (c *Controller) mustApply(d Decision, s state) bool {
	overdue := !c.decided || d.At.Sub(s.Applied) > c.config.Boot+c.config.Window
	return c.target != nil && (d.Replicas != d.From || d.Live != d.Replicas && overdue)
}

func (c *Controller) decide(ctx context.Context, past state) (Decision, state, error) {
	s, err := c.survey(ctx)
	if err != nil {
		return Decision{}, past, err
	}
	demand, unhandled, err := s.demand(ctx, past)
	if err != nil {
		return Decision{}, past, err
	}
	d, next := c.config.Decide(Memory{past}, s.now, demand)
	if unhandled > 0 {
		d.Reason += fmt.Sprintf("; %d left out, whose kind, version or queue no worker takes", unhandled)
	}
	return d, next.state, nil
}

// recall starts afresh if the memory cannot be read, which only delays a scale-in.
func recall(pool scaling.Pool) (s state) {
	if json.Unmarshal([]byte(pool.Memory), &s) != nil {
		return state{}
	}
	return s
}

func (d Decision) record() scaling.Decision {
	return scaling.Decision{
		At: job.MillisAt(d.At), From: d.From, Replicas: d.Replicas, Needed: d.Needed,
		Live: d.Live, Waiting: d.Waiting, Running: d.Running, Reason: d.Reason,
	}
}
