package web

import (
	"cmp"
	"html/template"
	"strings"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	running "github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/worker"
)

// constants lets templates name each state and action as Go does, such as Dead or RunNow. They come from the
// table of states, so a template that uses a name which has gone does not parse.
func constants() template.FuncMap {
	names := template.FuncMap{}
	for _, state := range job.States() {
		names[wording.Capital(string(state))] = func() worker.State { return worker.State(state) }
	}
	for _, verb := range wording.Verbs {
		name := ""
		for word := range strings.SplitSeq(string(verb.Action), "-") {
			name += wording.Capital(word)
		}
		names[name] = func() admin.Action { return verb.Action }
	}
	return names
}

var eventNames = map[string]string{
	string(job.Reschedule):   "Rescheduled",
	string(job.EndDead):      "Died",
	string(job.EndDisplaced): "Gave its slot to another job",
	queue.EventSignal:        "Was sent a signal",
	queue.EventSignalRefused: "Refused a signal",
}

// stopNames name an interruption by its reason.
var stopNames = map[string]string{
	string(running.Pause):    "Stopped for its pause",
	string(running.Cancel):   "Stopped for good",
	string(running.Shutdown): "Stopped as its worker shut down",
	running.TenantHold:       "Held by its tenant's pause",
	running.QueueHold:        "Held by its queue's pause",
}

// happened names an event of a timeline.
func happened(e admin.Event) string {
	if e.What == string(job.EndWaiting) {
		return "Began " + cmp.Or(e.Detail, "to wait")
	}
	if e.What == string(job.EndInterrupted) {
		return cmp.Or(stopNames[e.Detail], "Interrupted")
	}
	return cmp.Or(eventNames[e.What], verbOf(admin.Action(e.What)).Done(), wording.Capital(e.What))
}

// eventDetail leaves out what the event's name has said.
func eventDetail(e admin.Event) string {
	if e.What == string(job.EndWaiting) || e.What == string(job.EndDisplaced) || e.What == string(job.EndInterrupted) && stopNames[e.Detail] != "" {
		return ""
	}
	return e.Detail
}
