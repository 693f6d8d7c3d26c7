package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

// A verb is how an action is spoken of. One with a Warning destroys something, and asks first.
type verb struct{ Label, Done, Warning string }

var verbs = map[admin.Action]verb{
	admin.Pause:   {"Pause", "Paused", ""},
	admin.Resume:  {"Resume", "Resumed", ""},
	admin.RunNow:  {"Run now", "Made ready", ""},
	admin.Retry:   {"Retry", "Retried", ""},
	admin.Skip:    {"Skip and retry", "Skipped the failed unit and retried", "The unit that failed goes in the report and is never processed. The rest carries on."},
	admin.Restart: {"Restart", "Restarted", "Progress and row errors are dropped, and work that was already done is done again."},
	admin.Cancel:  {"Cancel", "Cancelled", "Work stops at the next boundary and cannot be resumed. Children are cancelled too. Reports are kept."},
	admin.Delete:  {"Delete", "Deleted", "Arguments, progress and reports are removed for good. Work that has not ended is cancelled first."},
	save:          {"Save", "Saved", ""},
}

// save is the action of a form that edits something.
const save admin.Action = "save"

func verbOf(action admin.Action) verb { return verbs[action] }

// happened names an event of a timeline.
func happened(what string) string {
	names := map[string]string{"skip": "Skipped a unit", "reschedule": "Rescheduled", "dead": "Died", "waiting": "Began to wait for children"}
	return cmp.Or(names[what], verbs[admin.Action(what)].Done, capital(what))
}

// An outcome is what came of a form: a question to answer first, or else something done.
type outcome struct {
	ask  *question
	bulk *admin.Outcome
	next string // the page to go to, if this one is gone
}

type question struct {
	verb
	Heading string
	About   [][2]string
	Action  admin.Action
}

func (r *request) field(name string) string { return r.http.PostForm.Get(name) }
func (r *request) action() admin.Action     { return admin.Action(r.field("action")) }
func (r *request) confirmed() bool          { return r.field("confirmed") == "yes" }

func (r *request) ask(heading string, about ...[2]string) outcome {
	about = slices.DeleteFunc(about, func(pair [2]string) bool { return pair[1] == "" })
	return outcome{ask: &question{verbs[r.action()], heading, about, r.action()}}
}

func (d *dashboard) act(w http.ResponseWriter, r *request, p page) error {
	if !r.CanAct {
		return fault{http.StatusForbidden, "The dashboard is read-only."}
	}
	if err := r.http.ParseForm(); err != nil {
		return badRequest("The form could not be read: %v.", err)
	}
	if _, known := verbs[r.action()]; !known {
		return badRequest("There is no action %.40q.", r.action())
	}
	actor := "dashboard"
	if r.User != "" {
		actor = fmt.Sprintf("%.80s (dashboard)", r.User)
	}
	r.ctx = worker.WithActor(r.ctx, actor)
	o, err := p.act(d, r)
	if err != nil {
		return err
	}
	if o.ask != nil {
		r.Title = o.ask.Heading
		return render(w, r, http.StatusOK, "confirm", o.ask)
	}
	d.Logger.Info("dashboard action", "by", actor, "action", r.action(), "page", r.Page, "on", cmp.Or(r.field("name"), r.Param("id"), r.Param("state")))
	notice := []any{"done", r.action()}
	if o.bulk != nil {
		notice = append(notice, "applied", o.bulk.Applied, "refused", o.bulk.Refused, "cursor", "")
	}
	if o.next != "" {
		redirect(w, link(o.next, notice...))
	} else {
		redirect(w, r.With(notice...))
	}
	return nil
}

// takeNotice reads what act put in the address. That holds no text, so a link cannot put words in the
// dashboard's mouth.
func (r *request) takeNotice() {
	if v, known := verbs[admin.Action(r.Param("done"))]; known {
		r.Notice = v.Done + "."
		if applied, err := strconv.Atoi(r.Param("applied")); err == nil {
			r.Notice = fmt.Sprintf("%s: %s.", v.Done, plural(applied, "job"))
		}
		if refused, _ := strconv.Atoi(r.Param("refused")); refused > 0 {
			r.Notice += fmt.Sprintf(" It did not apply to %s.", plural(refused, "other"))
		}
	}
	for _, name := range []string{"done", "applied", "refused"} {
		r.query.Del(name)
	}
}

func (d *dashboard) actOnJob(r *request) (o outcome, err error) {
	id, v := r.Param("id"), verbs[r.action()]
	if v.Warning != "" && !r.confirmed() {
		job, err := d.admin.Job(r.ctx, id)
		if err != nil {
			return o, err
		}
		return r.ask(v.Label+" this job?", [2]string{"Kind", job.Kind}, [2]string{"Arguments", gist(job.Args)},
			[2]string{"State", string(job.State)}, [2]string{"Failed unit", job.FailedUnit}, [2]string{"ID", id}), nil
	}
	if r.action() == admin.Delete {
		o.next = "jobs"
	}
	return o, d.admin.Act(r.ctx, r.action(), id)
}

func (d *dashboard) actOnJobs(r *request) (outcome, error) {
	f := r.filter()
	if f.State == "" {
		return outcome{}, badRequest("Choose a state before acting on a whole list.")
	}
	if !r.confirmed() {
		overview, err := d.admin.Overview(r.ctx)
		which := fmt.Sprintf("every %s job that matches", f.State)
		if err == nil && f.Tag == "" && f.Search == "" {
			which = plural(countsOf(overview, f)[f.State], string(f.State)+" job")
		}
		return r.ask(fmt.Sprintf("%s %s?", verbs[r.action()].Label, which), [2]string{"Queue", cmp.Or(f.Queue, "all")},
			[2]string{"Kind", cmp.Or(f.Kind, "all")}, [2]string{"Tag", f.Tag}, [2]string{"Search", f.Search}), err
	}
	done, err := d.admin.ActOnAll(r.ctx, r.action(), f)
	if err != nil && done.Applied > 0 {
		err = fmt.Errorf("stopped after %s, and doing it again carries on: %w", plural(done.Applied, "job"), err)
	}
	return outcome{bulk: &done}, err
}

func (d *dashboard) actOnQueue(r *request) (outcome, error) {
	return r.pauseOrResume(d.admin.Client().PauseQueue, d.admin.Client().ResumeQueue)
}

func (d *dashboard) actOnTask(r *request) (outcome, error) {
	return r.pauseOrResume(d.admin.PauseTask, d.admin.ResumeTask)
}

func (r *request) pauseOrResume(pause, resume func(ctx context.Context, name string) error) (outcome, error) {
	switch name := r.field("name"); {
	case name == "":
		return outcome{}, badRequest("The form does not name what to act on.")
	case r.action() == admin.Pause:
		return outcome{}, pause(r.ctx, name)
	case r.action() == admin.Resume:
		return outcome{}, resume(r.ctx, name)
	}
	return outcome{}, badRequest("This can only be paused or resumed.")
}
