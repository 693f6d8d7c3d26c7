package run

// A Probe lets a test choose where a run stops.
type Probe interface {
	// AtBoundary is called at each boundary, with the step that is running, if any.
	AtBoundary(step *Step) Fault
	// CrashBeforeCommit is asked when work is done and its commit is still to be made, on any goroutine.
	CrashBeforeCommit() bool
}

// A Fault is what a Probe does to a run at a boundary.
type Fault int

// The faults.
const (
	NoFault     Fault = iota
	EarlyCommit       // as if one were due by the clock
	Terminate         // as SIGTERM would
	Crash             // as kill -9 would
)

func (r *Run) inject(fault Fault) {
	switch fault {
	case NoFault:
	case EarlyCommit:
		r.Commits().Soon()
	case Terminate:
		r.Stop.Request(Shutdown)
	case Crash:
		r.Commits().crash(new(Commit))
	}
}

// CrashPoint marks the moment before a commit that is made elsewhere than in Redis. It returns an error if
// a test has crashed the run there.
func (cs *Commits) CrashPoint() error {
	if cs.crashedBefore(new(Commit)) {
		return cs.run.Stop.deliver()
	}
	return nil
}

// crashedBefore lets a test crash the run in place of making a commit.
func (cs *Commits) crashedBefore(c *Commit) bool {
	probe := cs.run.Host.Probe
	if probe == nil || !probe.CrashBeforeCommit() {
		return false
	}
	cs.crash(c)
	return true
}

// crash loses a commit, after its uploads, and all that would follow it. Earlier commits land first, so
// that the loss does not depend on timing.
func (cs *Commits) crash(lost *Commit) {
	lost.lost = true
	cs.committer.wait(lost)
	cs.run.Stop.Abandon()
}
