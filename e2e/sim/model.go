package main

import (
	"time"

	"github.com/baton/baton/worker"
)

// The model is what has happened in a round. It learns that from three sides: what callers were told, what
// handlers did, and what Redis stores after each call. It never works out what the engine should do next. Its
// checks only say what must not have happened.
type model struct {
	*report
	checks  []check
	began   time.Time
	verbose bool
	log     []entry

	jobs        []*job // in order of creation
	byID        map[string]*job
	claims      map[*claim]bool // those that stand
	enqueued    map[string]args // by name, as a producer or a parent gave them
	unsaved     map[*job]bool   // changed since the replica began to lag
	lastChange  time.Time
	lastChanged *job
	mended      bool // broken units work now

	orders     map[string]*order // by the actor's name
	mishaps    map[mishap]bool
	lostWrites [][]string // all that rollbacks have taken back
}

func newModel(result *report, verbose bool) *model {
	return &model{
		report: result, verbose: verbose, began: time.Now(),
		byID: map[string]*job{}, claims: map[*claim]bool{}, enqueued: map[string]args{}, unsaved: map[*job]bool{},
		orders: map[string]*order{}, mishaps: map[mishap]bool{},
	}
}

// stored is a job as Redis has it. The names are those of the stored format, which no release changes.
type stored struct {
	Kind       string       `json:"k"`
	Queue      string       `json:"q"`
	State      worker.State `json:"s"`
	Parent     string       `json:"parent"`
	Generation int          `json:"gen"`
	Attempts   int          `json:"attempts"`
	Errors     int          `json:"errors"`
	Crashes    int          `json:"crashes"`
	Error      string       `json:"error"`
	Due        int64        `json:"due"`
	Progressed bool         `json:"progressed"`

	exists         bool
	token, request string // of its claim
}

const gone worker.State = "gone"

func (s stored) state() worker.State {
	switch {
	case !s.exists:
		return gone
	case s.token != "" && !s.State.Ended():
		return worker.Running
	case s.State == "":
		return worker.Ready
	}
	return s.State
}

func (s stored) live() bool { return s.exists && !s.State.Ended() }

type job struct {
	stored
	id, partition string
	kind          string // without its version
	args          args
	payload       payload
	pin           string // the token that let it be created, if it has an idempotency key
	parent        *job
	children      []*job

	due     time.Time // it must not start before this
	lives   map[int]*life
	claim   *claim   // the one that stands
	claims  []*claim // all that there were
	endings []worker.State
	endedAt time.Time

	whenClaimed func() // a fault that waits for its next claim

	pausedAlone bool            // by an operator, and not through its parent
	mayBePaused bool            // on its own: a pause of a job that is paused already leaves no trace
	detached    bool            // an operator has brought it back, too late for its parent to count on it
	mayBeErased bool            // an operator has set out to delete it, which takes its descendants and finalisers too
	toldToDrop  bool            // an operator has cancelled or restarted it, though that may have failed halfway
	steered     bool            // an operator has resumed or revived it
	mishaps     map[mishap]bool // of the whole family, at its root
}

// A life is a job from its start or restart until the next restart.
type life struct {
	finished  map[int]finish // by unit, the last time
	failures  map[int]int    // by unit
	skips     int
	done      bool // its handler has seen all of its work through
	tally     *tally
	cancelled bool // or deleted, or restarted
}

// A finish is a unit that a run has finished.
type finish struct {
	run *run
	at  time.Time
}

func (j *job) life(generation int) *life {
	if j.lives[generation] == nil {
		j.lives[generation] = &life{finished: map[int]finish{}, failures: map[int]int{}}
	}
	return j.lives[generation]
}

func (j *job) root() *job {
	for j.parent != nil {
		j = j.parent
	}
	return j
}

// A claim is one time that Redis gave a job to a process.
type claim struct {
	job        *job
	token      string
	process    *process
	generation int
	began      time.Time
	run        *run // nil until its handler starts

	ended       time.Time
	handedBack  bool      // by its own process, rather than taken from it
	troubled    time.Time // when a fault first struck its process
	cutOff      bool      // for so long that its process may have given it up
	storeFailed bool
	leaseLost   bool // it was taken from its process only because a rollback had undone a renewal
}

func (c *claim) trouble() {
	if c.troubled.IsZero() {
		c.troubled = time.Now()
	}
	c.cutOff = c.cutOff || time.Until(c.process.thaws) > c.process.lease/2
}

func (p *process) holdsJobs() bool {
	for c := range p.claims {
		if c.process == p {
			return true
		}
	}
	return false
}
