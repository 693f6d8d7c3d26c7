package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
)

const (
	// A worker with no free slot looks for waiting jobs this often, or less so in a large fleet. One that has waited
	// this long has found no slot anywhere.
	lookInterval  = 250 * time.Millisecond
	lookPerWorker = 10 * time.Millisecond

	// promisePatience is how long a waiter relies on one loop. After that, any other may be asked too.
	promisePatience = time.Second

	// resumeFactor is how many times the cost of its resume a loop runs at least.
	resumeFactor = 5
)

func (e *Engine) givesWay() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(e.Handlers)), func(h *Handler) bool { return h.Policy.GivesWay })
}

// givingLoop takes slots back from long loops. A look that fails is made again soon, and the heartbeat reports the outage.
func (in *instance) givingLoop(ctx context.Context) {
	for ctx.Err() == nil {
		pause := max(min(lookInterval, in.config.beat()), time.Duration(in.sessions[0].fleetSize.Load())*lookPerWorker)
		in.await(nil, ctx.Done(), pause)
		for _, s := range in.sessions {
			s.recallLoans()
		}
		look, cancel := context.WithTimeout(ctx, 2*time.Second)
		_ = in.giveWay(look, 2*(pause+in.config.beat()))
		cancel()
	}
}

// giveWay asks loops for their slots. What it promises lapses after a time, unless it is called again.
func (in *instance) giveWay(ctx context.Context, life time.Duration) error {
	claims := in.claims()
	asked := slices.DeleteFunc(slices.Clone(claims), func(c *claim) bool { return c.promised.Load() == nil })
	var loops []*claim
	if len(claims) >= in.config.Concurrency {
		loops = slices.DeleteFunc(claims, func(c *claim) bool { return !c.canGiveWay() })
	}
	if len(loops)+len(asked) == 0 || in.stopping.Load() {
		return nil
	}
	waiters := in.waiters(ctx, slices.Concat(loops, asked))
	if err := in.keepPromises(ctx, asked, waiters, life); err != nil {
		return err
	}
	running := partiesOf(loops)
	waiters = slices.DeleteFunc(waiters, func(w *loan) bool { return !slices.ContainsFunc(running, w.party().mayDisplace) })
	if len(waiters) == 0 {
		return nil
	}
	return in.promise(ctx, waiters, loops, life)
}

func (c *claim) canGiveWay() bool {
	in := c.session.instance
	cost, resumable := c.run.Resumable(c.started)
	return c.handler.Policy.GivesWay && resumable && c.promised.Load() == nil && c.run.Stop.Requested() == "" &&
		in.since(c.started) >= max(in.config.LeastRun, resumeFactor*cost)
}

// waiters returns the loan that each waiting job would get. It leaves out a partition that does not answer.
func (in *instance) waiters(ctx context.Context, loops []*claim) []*loan {
	lowest := slices.MinFunc(loops, func(a, b *claim) int { return cmp.Compare(a.run.Job.Priority, b.run.Job.Priority) })
	contest := queue.Contest{
		Kinds: in.engine.kinds(), Queues: in.info.Queues, Lowest: lowest.run.Job.Priority,
		Most: len(loops) + int(in.sessions[0].fleetSize.Load())*2,
	}
	ctx, cancel := context.WithTimeout(ctx, 5*slowExchange)
	defer cancel()
	found := make([][]*loan, len(in.sessions))
	var looks sync.WaitGroup
	for i, s := range in.sessions {
		looks.Go(func() {
			contenders, _ := s.partition.Contenders(ctx, contest)
			for _, contender := range contenders {
				found[i] = append(found[i], &loan{session: s, next: contender, promise: queue.Promise{
					Worker: in.info.ID, Waiter: contender.ID, To: queue.HolderName(contender.Tenant),
				}})
			}
		})
	}
	looks.Wait()
	return inOrder(slices.Concat(found...), min(lookInterval, in.config.beat()))
}

// inOrder keeps each tenant's jobs in their own order, and leaves out a tenant that has only just begun to wait. A
// tenant has waited as long as its first job, so one whose loop has just given way goes last.
func inOrder(waiters []*loan, leastWait time.Duration) []*loan {
	type lane struct { // not a party, since a tenant's jobs may differ in weight
		holder, index string
		priority      int
		session       *session
	}
	laneOf := func(w *loan) lane { return lane{w.promise.To, w.next.Index, w.next.Priority, w.session} }
	slices.SortStableFunc(waiters, func(a, b *loan) int { return cmp.Compare(a.next.Score, b.next.Score) })
	waited, first := map[party]job.Millis{}, map[lane]int64{}
	for _, w := range slices.Backward(waiters) {
		waited[w.party()], first[laneOf(w)] = w.next.Waited(), w.next.Score
	}
	for _, w := range waiters { // whichever loop stops first, its slot goes to the first job
		w.next.Score = first[laneOf(w)]
	}
	slices.SortStableFunc(waiters, func(a, b *loan) int { return cmp.Compare(waited[b.party()], waited[a.party()]) })
	return slices.DeleteFunc(waiters, func(w *loan) bool { return waited[w.party()].Duration() < leastWait })
}

// keepPromises renews those whose loops have yet to reach a boundary, and takes back those whose jobs no longer wait.
func (in *instance) keepPromises(ctx context.Context, asked []*claim, waiters []*loan, life time.Duration) error {
	var open []queue.Promise
	for _, c := range asked {
		promised := c.promised.Load()
		switch {
		case !slices.ContainsFunc(waiters, func(w *loan) bool { return w.promise.Waiter == promised.promise.Waiter }):
			c.run.Stop.AskWay(false)
			c.promised.Store(nil)
		case !promised.overdue():
			open = append(open, promised.promise)
		}
	}
	if len(open) == 0 {
		return nil
	}
	_, err := in.engine.Store.Promise(ctx, open, nil, life)
	return err
}

// promise decides which loops give way to which waiters, tells the fleet, and then asks those loops.
func (in *instance) promise(ctx context.Context, waiters []*loan, loops []*claim, life time.Duration) error {
	own := in.info
	in.countHoldings(&own)
	shares, err := in.engine.Store.Shares(ctx, &own)
	if err != nil {
		return err
	}
	waiters = slices.DeleteFunc(waiters, func(w *loan) bool { return shares.Promised[w.promise.Waiter] })
	slices.SortFunc(loops, func(a, b *claim) int { return a.started.Compare(b.started) })
	moves := divide(partiesOf(waiters), partiesOf(loops), shares.Held)
	if len(moves) == 0 {
		return nil
	}

	promises := make([]queue.Promise, len(moves))
	for i, m := range moves {
		waiter, loop := waiters[m.waiter], loops[m.loop]
		waiter.promise.From, waiter.promise.Number = loop.party().holder, own.Promises+i+1
		// In its own queue, a job of a higher priority needs no loan to keep the loop from coming back.
		if waiter.next.Priority == loop.run.Job.Priority || waiter.next.Queue != loop.run.Job.Queue {
			waiter.lasts = in.config.LeastRun
		}
		promises[i] = waiter.promise
	}
	stored, err := in.engine.Store.Promise(ctx, promises, &shares, life)
	if !stored {
		return err
	}
	for _, m := range moves {
		waiters[m.waiter].asked = in.clock.Now()
		loops[m.loop].promised.Store(waiters[m.waiter])
		loops[m.loop].run.Stop.AskWay(true)
	}
	in.promises.Add(int64(len(moves)))
	return nil
}

// countHoldings says whose this worker's slots are, or have been promised to be.
func (in *instance) countHoldings(info *queue.WorkerInfo) {
	info.Promises, info.Holdings = int(in.promises.Load()), queue.Holdings{}
	byTenant := map[string]int{}
	for _, c := range in.claims() {
		if promised := c.promised.Load(); promised != nil && !promised.overdue() {
			info.Holdings[promised.promise.To]++
		} else {
			byTenant[c.run.Job.Tenant]++
		}
	}
	for tenant, slots := range byTenant {
		info.Holdings[queue.HolderName(tenant)] += slots
	}
}

func (c *claim) party() party {
	job := &c.run.Job
	return party{queue.HolderName(job.Tenant), max(job.Weight, 1), job.Priority, c.session.instance.rankOf(job.Queue)}
}

func (l *loan) party() party {
	return party{l.promise.To, l.next.Weight, l.next.Priority, l.session.instance.rankOf(l.next.Queue)}
}

func partiesOf[T interface{ party() party }](list []T) []party {
	parties := make([]party, len(list))
	for i, item := range list {
		parties[i] = item.party()
	}
	return parties
}

func (in *instance) rankOf(queue string) int {
	if in.config.StrictQueues {
		return in.queues[queue]
	}
	return 0
}
