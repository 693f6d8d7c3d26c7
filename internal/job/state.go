package job

import "slices"

// State is where a job is in its life.
type State string

// The states of a job.
const (
	Pending   State = "pending"   // in a SQL outbox, so no record has it
	Scheduled State = "scheduled" // not yet due
	Retrying  State = "retrying"  // failed, and backing off
	Blocked   State = "blocked"   // waiting for a slot of its limit
	Throttled State = "throttled" // waiting for its rate limit
	Ready     State = "ready"     // can be claimed
	Running   State = "running"   // claimed by a worker
	Waiting   State = "waiting"   // for its children, a signal, or a twin to end
	Paused    State = "paused"    // held by an operator
	Dead      State = "dead"      // out of attempts; it keeps its progress
	Completed State = "completed"
	Cancelled State = "cancelled"
)

// An Exit is how jobs leave a state with nobody acting on them. The indexes of the states with one exit are
// listed together, under its name, so that a script finds the next job to go in one look.
type Exit string

// The exits.
const (
	ByClaim   Exit = "ready"
	WhenDue   Exit = "due"
	ByExpiry  Exit = "expiring"
	ByTrim    Exit = "dead"
	WhenWoken Exit = "parked" // by something that happens to another job, or not at all
)

// A StateRule is one row of [Lifecycle].
type StateRule struct {
	State   State
	Exit    Exit     // empty if its jobs are in no index
	Needs   string   // the field that a record in this state must have
	Actions []Action // those that apply; a running job is asked to stop for them
}

// Lifecycle is the table of states and actions, in the order of a job's life. The scripts, the listings, the
// command line and the dashboard all follow it. Each change of state is a function in queue/lib/states.lua.
var Lifecycle = []StateRule{
	{Pending, "", "", nil},
	{Scheduled, WhenDue, "due", []Action{Pause, Reschedule, Cancel, Delete}},
	{Retrying, WhenDue, "due", []Action{Pause, Reschedule, Retry, Skip, Restart, Cancel, Delete}},
	{Blocked, WhenWoken, "gate", []Action{Pause, Cancel, Delete}},
	{Throttled, WhenWoken, "rate", []Action{Pause, Cancel, Delete}},
	{Ready, ByClaim, "", []Action{Pause, Cancel, Delete}},
	{Running, "", "", []Action{Pause, Cancel, Delete}},
	{Waiting, WhenWoken, "awaits", []Action{Pause, Cancel, Delete}},
	{Paused, WhenWoken, "k", []Action{Resume, Restart, Cancel, Delete}},
	{Dead, ByTrim, "ended", []Action{Retry, Skip, Restart, Cancel, Delete}},
	{Completed, ByExpiry, "ended", []Action{Restart, Delete}},
	{Cancelled, ByExpiry, "ended", []Action{Restart, Delete}},
}

// States returns every state, in the order of a job's life.
func States() (states []State) {
	for _, rule := range Lifecycle {
		states = append(states, rule.State)
	}
	return states
}

// Rule returns the state's row, which is zero if there is no such state.
func (s State) Rule() StateRule {
	for _, rule := range Lifecycle {
		if rule.State == s {
			return rule
		}
	}
	return StateRule{}
}

// Ended reports whether a job in this state stays there unless someone acts on it.
func (s State) Ended() bool {
	exit := s.Rule().Exit
	return exit == ByExpiry || exit == ByTrim
}

// Allows reports whether an action applies to jobs in this state. An [Obstacle] may still keep it from one.
func (s State) Allows(action Action) bool { return slices.Contains(s.Rule().Actions, action) }

// Spelled reports whether a record names this state. That of a ready or running job names none, so that a
// claim need not rewrite it.
func (r StateRule) Spelled() bool { return r.Needs != "" }

// An Action is something that an operator, or a parent's cascade, does to a job. Each is a function in
// queue/lib/actions.lua.
type Action string

// The actions.
const (
	Pause      Action = "pause"
	Resume     Action = "resume"
	Reschedule Action = "reschedule"
	Retry      Action = "retry"
	Skip       Action = "skip"
	Restart    Action = "restart"
	Cancel     Action = "cancel"
	Delete     Action = "delete"
)

// An Obstacle keeps an action from a job whose state allows it. Its text completes "not possible:".
type Obstacle string

// The obstacles.
const (
	Damaged      Obstacle = "its record is damaged"
	NoUnit       Obstacle = "its failure names no unit"
	NoRestart    Obstacle = "its kind, or that of one of its children, must never run twice"
	KeyTaken     Obstacle = "another job has taken its unique key"
	TenantPaused Obstacle = "its tenant is paused"
)

// Obstacles are those of each action that has any, in the order that they are looked for.
var Obstacles = map[Action][]Obstacle{
	Resume:  {TenantPaused},
	Retry:   {Damaged, KeyTaken},
	Skip:    {Damaged, NoUnit, KeyTaken},
	Restart: {Damaged, NoRestart, KeyTaken},
}

// Actions returns every action that some state allows, in the order that they first appear in [Lifecycle].
func Actions() (actions []Action) {
	for _, rule := range Lifecycle {
		actions = Union(actions, rule.Actions)
	}
	return actions
}
