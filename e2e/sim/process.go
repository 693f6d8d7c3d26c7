package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

// A process is a worker, or a program that enqueues or acts. All live in one Go process, so each is known by what
// passes its edges: its connections, its calls to the store, and the units of its handlers. A dead one has no
// effect through any of them, and a frozen one waits at each. Its timers run on.
type process struct {
	*round
	name    string
	latency time.Duration
	redisDB *redis.Client
	client  *worker.Client

	// These are for a worker.
	version     int // of the kind that has two
	concurrency int
	stop        context.CancelFunc
	stopping    bool
	handlers    int // that are running

	connections map[*connection]bool
	traps       []trap
	onUpload    func() // a trap for its next write to the store
	dead        bool
	thaws       time.Time
	troubled    time.Time // until when a fault may be delaying it
}

type processKey struct{}

func (r *round) newProcess(name string, d dice) *process {
	p := &process{
		round: r, name: name, connections: map[*connection]bool{},
		latency: 50*time.Microsecond + d.upTo(pick(d, time.Millisecond, time.Millisecond, 8*time.Millisecond)),
	}
	p.redisDB = redis.NewClient(&redis.Options{
		Addr:   "127.0.0.1:0", // never dialled; a name would be looked up
		Dialer: p.dial, Protocol: 2, DisableIdentity: true, ReadBufferSize: 4096, WriteBufferSize: 4096,
		PoolSize: 500, // a caller that waits for a connection takes a timer from a pool that all clocks share
	})
	p.client = must.Get(worker.NewClient(p.redisDB, worker.Partitions(r.partitions)))
	r.processes = append(r.processes, p)
	return p
}

// startWorker needs the lock.
func (r *round) startWorker(d dice, version int) {
	p := r.newProcess(fmt.Sprint("w", len(r.processes)), d)
	p.version, p.concurrency = version, pick(d, 3, 6, 10, 20)
	w := worker.New(p.client, worker.Config{
		Name: p.name, Concurrency: p.concurrency, Lease: r.lease, Grace: grace, LeastRun: leastRun, Logger: slog.New(slog.DiscardHandler),
	})
	for _, f := range r.features {
		f.handle(p, w)
	}
	ctx, stop := context.WithCancel(context.WithValue(context.Background(), processKey{}, p))
	p.stop = stop
	successor := d.fork()
	r.note(nil, "%s starts, at version %d", p.name, version)
	r.running.Go(func() {
		err := w.Run(ctx)
		r.locked(func() {
			if err != nil && p.troubled.IsZero() {
				r.violate(jobsEnd, fmt.Sprintf("%s did not start: %v", p.name, err))
			} else if !p.dead && !p.stopping {
				r.startWorker(successor, latestVersion) // as its supervisor would
			}
			p.kill()
		})
	})
}

// workers returns those that are neither dead nor stopping.
func (r *round) workers() (live []*process) {
	for _, p := range r.processes {
		if p.stop != nil && !p.dead && !p.stopping {
			live = append(live, p)
		}
	}
	return live
}

func (p *process) terminate() {
	p.stopping = true
	p.stop()
}

func (p *process) kill() {
	if p.dead {
		return
	}
	p.dead = true
	p.trouble("is gone", 0)
	p.disconnect()
	go p.redisDB.Close() // it may wait for a dial, which waits for the lock
	if p.stop != nil {
		p.stop()
	}
}

func (p *process) disconnect() {
	for c := range p.connections {
		c.hangUp()
	}
}

// awake waits while the process is frozen, and reports whether it is alive.
func (p *process) awake() bool {
	for {
		p.mu.Lock()
		left, dead := time.Until(p.thaws), p.dead
		p.mu.Unlock()
		if dead || left <= 0 {
			return !dead
		}
		time.Sleep(left)
	}
}

// trouble notes that a fault has struck the process and lasts so long. It returns whether it had jobs.
func (p *process) trouble(what string, lasts time.Duration) (hadJobs bool) {
	const retries = time.Second // what go-redis and the engine may pause before they try again
	if until := time.Now().Add(lasts + retries); until.After(p.troubled) {
		p.troubled = until
	}
	p.note(nil, "%s %s", p.name, what)
	for c := range p.claims {
		if c.process == p {
			hadJobs = true
			c.trouble()
			p.note(c.job, "%s, which holds it, %s", p.name, what)
		}
	}
	return hadJobs
}
