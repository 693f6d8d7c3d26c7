package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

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
	case dismiss:
		return wording.Verb{Action: dismiss, Past: "dismissed"}
	case signal:
		return wording.Verb{Action: signal, Past: "sent the signal"}
	case start:
		return wording.Verb{Action: start, Past: "started"}
	}
	return wording.VerbOf(action)
}

// An outcome is what came of a form: a question to answer first, a form to mend, or else something done.
type outcome struct {
	ask  *question
	mend *mending
	bulk *admin.Outcome
	next string // the page to go to, if this one is gone

	started string // the new job, whose page to go to
	status  int    // of a form to mend, if it is not 400
	runsOn  bool   // a job is running, and obeys only at its next boundary
}

// A mending is a page with a form that comes back as it was typed, and with what is wrong.
type mending struct {
	template, title string
	data            any
}

func (r *request) field(name string) string { return r.http.PostForm.Get(name) }
func (r *request) action() admin.Action     { return admin.Action(r.field("action")) }

func (d *dashboard) act(w http.ResponseWriter, r *request, p page) error {
	// Back can show a page that answered a form only if the browser has kept it.
	w.Header().Set("Cache-Control", "private, no-cache")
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
		r.Title = o.mend.title
		return render(w, r, cmp.Or(o.status, http.StatusBadRequest), o.mend.template, o.mend.data)
	}
	d.Logger.Info("dashboard action", "by", actor, "action", r.action(), "page", r.Page, "on", cmp.Or(o.started, r.field("name"), r.Param("id"), r.Param("state")))
	notice := []any{"done", r.action()}
	if o.bulk != nil {
		notice = append(notice, "applied", o.bulk.Applied, "refused", o.bulk.Refused, "cursor", "")
	}
	if o.runsOn {
		notice = append(notice, "asked", "yes")
	}
	if o.started != "" {
		o.next, notice = "job", append(notice, "id", o.started)
	}
	if o.next != "" {
		redirect(w, link(o.next, notice...))
	} else {
		redirect(w, r.With(notice...))
	}
	return nil
}

func (d *dashboard) actOnQueue(r *request) (outcome, error) {
	return r.pauseOrResume(d.admin.Client().PauseQueue, d.admin.Client().ResumeQueue)
}

func (d *dashboard) actOnTask(r *request) (outcome, error) {
	if r.action() == start {
		return d.runTask(r)
	}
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
