package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/worker"
)

// save is the action of a form that edits something.
const save admin.Action = "save"

// verbOf returns the zero Verb for an action that does not exist.
func verbOf(action admin.Action) wording.Verb {
	switch action {
	case save:
		return wording.Verb{Action: save, Past: "saved"}
	case signal:
		return wording.Verb{Action: signal, Past: "sent the signal"}
	}
	return wording.VerbOf(action)
}

// An outcome is what came of a form: a question to answer first, a form to mend, or else something done.
type outcome struct {
	ask  *question
	mend *signalForm
	bulk *admin.Outcome
	next string // the page to go to, if this one is gone
}

func (r *request) field(name string) string { return r.http.PostForm.Get(name) }
func (r *request) action() admin.Action     { return admin.Action(r.field("action")) }

func (d *dashboard) act(w http.ResponseWriter, r *request, p page) error {
	if !r.CanAct {
		return fault{http.StatusForbidden, "The dashboard is read-only."}
	}
	if err := r.http.ParseForm(); err != nil {
		return badRequest("The form could not be read: %v.", err)
	}
	if verbOf(r.action()).Action == "" {
		return badRequest("There is no action %.40q.", r.action())
	}
	actor := "dashboard"
	if r.User != "" {
		actor = fmt.Sprintf("%.80s (dashboard)", r.User)
	}
	// A browser drops its request at a second click, which must not leave the action half done.
	r.ctx = worker.WithActor(context.WithoutCancel(r.ctx), actor)
	o, err := p.act(d, r)
	if err != nil {
		return err
	}
	if o.ask != nil {
		r.Title = o.ask.Heading
		return render(w, r, http.StatusOK, "confirm", o.ask)
	}
	if o.mend != nil {
		r.Title = "The signal was not sent"
		return render(w, r, http.StatusBadRequest, "signal", o.mend)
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
	if done := verbOf(admin.Action(r.Param("done"))).Done(); done != "" {
		r.Notice = done + "."
		if applied, err := strconv.Atoi(r.Param("applied")); err == nil {
			r.Notice = fmt.Sprintf("%s: %s.", done, wording.Plural(applied, "job"))
		}
		if refused, _ := strconv.Atoi(r.Param("refused")); refused > 0 {
			r.Notice += fmt.Sprintf(" It did not apply to %s.", wording.Plural(refused, "other"))
		}
	}
	for _, name := range []string{"done", "applied", "refused"} {
		r.query.Del(name)
	}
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
