// Package wording is how the command line and the dashboard speak of actions, figures and times.
package wording

import (
	"context"
	"slices"
	"strings"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

// A Verb is the words for one action.
type Verb struct {
	Action admin.Action

	Help      string // the command's one line of help
	Button    string // on a job's page
	ButtonAll string // on a list of jobs, which does not offer the action if this is empty
	Past      string // goes before a number of jobs, as in "paused 3 jobs"
	Asked     string // in place of Past, for an action that a running job obeys only at its next boundary
	Warning   string // what is lost for good, if anything is
}

// Verbs has an entry for each action, which gives it its command and its buttons.
var Verbs = []Verb{
	{
		Action: admin.Pause, Button: "Pause", ButtonAll: "Pause all", Past: "paused", Asked: "asked to pause",
		Help: "Hold jobs; a running one stops at its next boundary",
	},
	{
		Action: admin.Resume, Button: "Resume", ButtonAll: "Resume all", Past: "resumed",
		Help: "Let paused jobs carry on",
	},
	{
		Action: admin.RunNow, Button: "Run now", ButtonAll: "Run all now", Past: "brought forward",
		Help: "Run scheduled or retrying jobs now",
	},
	{
		Action: admin.Retry, Button: "Retry", ButtonAll: "Retry all", Past: "retried",
		Help: "Run dead or retrying jobs now, from where they stopped",
	},
	{
		Action: admin.Skip, Button: "Skip and retry", Past: "skipped a unit of",
		Help:    "Retry jobs without the unit that they failed on",
		Warning: "The unit that failed goes in the report and is never processed. The rest carries on.",
	},
	{
		Action: admin.Restart, Button: "Restart", ButtonAll: "Restart all", Past: "restarted",
		Help:    "Drop jobs' progress and run them from the start",
		Warning: "Progress and row errors are dropped, and work that was already done is done again.",
	},
	{
		Action: admin.Cancel, Button: "Cancel", ButtonAll: "Cancel all", Past: "cancelled", Asked: "asked to cancel",
		Help:    "End jobs for good, and keep their reports",
		Warning: "Work stops at the next boundary and cannot be resumed. Children are cancelled too. Reports are kept.",
	},
	{
		Action: admin.Delete, Button: "Delete", ButtonAll: "Delete all", Past: "deleted", Asked: "asked to delete",
		Help:    "Cancel jobs and remove all trace of them and their descendants",
		Warning: "Arguments, progress and reports are removed for good, with those of every descendant. Work that has not ended is cancelled first.",
	},
}

// RunsOn follows an action that a running job has yet to obey.
const RunsOn = "A running job goes on until its next boundary."

// VerbOf returns an action's entry in [Verbs], or else the zero Verb.
func VerbOf(action admin.Action) Verb {
	if i := slices.IndexFunc(Verbs, func(v Verb) bool { return v.Action == action }); i >= 0 {
		return Verbs[i]
	}
	return Verb{}
}

// Destroys reports whether the action cannot be undone, and so needs confirming.
func (v Verb) Destroys() bool { return v.Warning != "" }

// StillRuns reports whether a job that the action is to stop has yet to reach a boundary, and so calls for [RunsOn].
func (v Verb) StillRuns(ctx context.Context, a *admin.Admin, id string) bool {
	if v.Asked == "" {
		return false
	}
	job, err := a.Status(ctx, id)
	return err == nil && job.State == worker.Running
}

// Done is the past tense standing alone, as in "Paused" or "Skipped a unit".
func (v Verb) Done() string { return Capital(strings.TrimSuffix(v.Past, " of")) }
