package job

import "strings"

// Ending is how a run ended.
type Ending string

// The endings of a run. Each is a function in queue/lib/outcomes.lua.
const (
	EndCompleted   Ending = "completed"
	EndInterrupted Ending = "interrupted" // back to the front of its queue
	EndFailed      Ending = "failed"
	EndDead        Ending = "dead"
	EndSnoozed     Ending = "snoozed"
	EndYielded     Ending = "yielded"   // to the back of its queue
	EndDisplaced   Ending = "displaced" // it gave its slot to another job, and takes the next that is free
	EndWaiting     Ending = "waiting"
	EndUnstarted   Ending = "unstarted" // back to where it was
	EndLeft        Ending = "left"      // still running as its worker exits; the lease will free it
	EndStray       Ending = "stray"     // no job that can run has the ID; an Error says that its record is damaged
	EndCrashed     Ending = "crashed"   // its worker lost its lease; only recovery reports this
)

// Held is a job and the claim on it. A claim is a stream's name and the number of its exchange.
type Held struct {
	ID    string `json:"id"`
	Claim string `json:"claim"`
}

// WorkerOf returns the worker that made a claim.
func WorkerOf(claim string) string {
	worker, _, _ := strings.Cut(claim, ".")
	return worker
}

// An Outcome reports the end of a run.
type Outcome struct {
	Held
	Ending   Ending `json:"what"`
	By       string `json:"by,omitzero"`
	Ran      Millis `json:"ran"`
	Commits  int64  `json:"commits,omitzero"`
	Result   string `json:"result,omitzero"`
	Summary  string `json:"summary,omitzero"` // of a completed job's steps, in place of its last commit
	Done     int64  `json:"done,omitzero"`    // its rows, with a summary
	Error    string `json:"error,omitzero"`   // or why it was interrupted
	Unit     *Unit  `json:"unit,omitzero"`
	Attempts int    `json:"attempts,omitzero"`
	Delay    Millis `json:"delay,omitzero"`
	Awaits   int    `json:"awaits,omitzero"` // how many children may still be outstanding when it resumes
	Since    Millis `json:"since,omitzero"`
	Gate     string `json:"gate,omitzero"`
	Rate     string `json:"rate,omitzero"`

	Copied int     `json:"-"` // bytes of its arguments that a finaliser would be given
	Record *Record `json:"-"` // as it was claimed, if [Meta.EndsSummarised]
}
