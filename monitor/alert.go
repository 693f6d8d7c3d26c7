package monitor

import (
	"fmt"
	"time"

	"github.com/baton/baton/internal/durations"
)

// An Alert is something that broke a rule. A notifier gets it when it fires, if it grows from a warning to a
// problem, and again with Resolved set.
type Alert struct {
	ID       string    `json:"id"` // the same on recovery, and if a notification is sent again
	Rule     string    `json:"rule"`
	Subject  string    `json:"subject"` // such as "queue imports"
	Message  string    `json:"message"`
	Job      string    `json:"job,omitzero"` // if it is about one
	Fired    time.Time `json:"fired"`
	Resolved time.Time `json:"resolved,omitzero"`

	When      string `json:"when,omitzero"`      // what its rule looks for, such as "no_worker"
	Condition string `json:"condition,omitzero"` // such as "stranded" or "stalled"
	Level     string `json:"level,omitzero"`     // "warning" or "problem"
	Queue     string `json:"queue,omitzero"`     // if it is about one, or about jobs in one
	Paused    bool   `json:"paused,omitzero"`    // its queue, task or job is, so it stays open until that is resumed
	Dropped   bool   `json:"dropped,omitzero"`   // it ended with no recovery, because its rule or monitor was removed
}

// String is the alert in a line.
func (a Alert) String() string {
	switch {
	case a.Resolved.IsZero():
		return fmt.Sprintf("%s: %s", a.Rule, a.Message)
	case a.Dropped:
		return fmt.Sprintf("%s: %s is no longer watched by this rule", a.Rule, a.Subject)
	}
	return fmt.Sprintf("%s: %s has recovered, after %s", a.Rule, a.Subject, durations.Spell(a.Resolved.Sub(a.Fired)))
}
