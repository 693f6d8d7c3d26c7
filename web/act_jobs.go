package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/worker"
)

// A question is about a selection, whose ID comes back with the answer.
type question struct {
	wording.Verb
	Heading   string
	About     [][2]string
	Selection string
}

func (r *request) ask(s admin.Selection, heading string, about ...[2]string) outcome {
	about = slices.DeleteFunc(about, func(pair [2]string) bool { return pair[1] == "" })
	return outcome{ask: &question{verbOf(r.action()), heading, about, s.ID}}
}

// confirmed returns the ID of the selection that the form agrees to, if it is an answer.
func (r *request) confirmed() string { return r.field("confirmed") }

func (d *dashboard) actOnJob(r *request) (o outcome, err error) {
	verb, id := verbOf(r.action()), r.Param("id")
	switch {
	case r.action() == signal:
		return d.sendSignal(r)
	case !verb.Destroys():
		err = d.admin.Act(r.ctx, r.action(), id)
		return outcome{runsOn: verb.StillRuns(r.ctx, d.admin, id)}, err
	case r.confirmed() == "":
		return d.askAboutJob(r)
	}
	done, err := d.admin.Confirm(r.ctx, r.action(), r.confirmed())
	if err == nil && done.Applied == 0 {
		err = fault{http.StatusConflict, "The job has changed since you were asked, or another job holds its unique key. Look at it again."}
	}
	if r.action() == admin.Delete {
		o.next = "jobs"
	}
	o.runsOn = verb.StillRuns(r.ctx, d.admin, id)
	return o, err
}

func (d *dashboard) askAboutJob(r *request) (outcome, error) {
	s, err := d.admin.SelectJob(r.ctx, r.action(), r.Param("id"))
	if err != nil {
		return outcome{}, err
	}
	job := s.Sample[0]
	return r.ask(s, verbOf(r.action()).Button+" this job?", [2]string{"Kind", job.Kind}, [2]string{"Tenant", job.Tenant}, [2]string{"Arguments", gist(job.Args)},
		[2]string{"State", string(job.State)}, [2]string{"Failed unit", job.FailedUnit}, [2]string{"ID", job.ID}), nil
}

func (d *dashboard) actOnJobs(r *request) (outcome, error) {
	switch {
	case r.filter().State == "":
		return outcome{}, badRequest("Choose a state before acting on a whole list.")
	case r.confirmed() == "":
		return d.askAboutJobs(r)
	}
	done, err := d.admin.Confirm(r.ctx, r.action(), r.confirmed())
	if err != nil && done.Applied > 0 {
		err = fault{http.StatusServiceUnavailable, fmt.Sprintf("It stopped after %s: %v. Reload this page to carry on.", wording.Plural(done.Applied, "job"), err)}
	}
	return outcome{bulk: &done, runsOn: r.filter().State == worker.Running}, err
}

func (d *dashboard) askAboutJobs(r *request) (outcome, error) {
	f := r.filter()
	s, err := d.admin.Select(r.http.Context(), r.action(), f) // it may take a while, so it ends if the visitor leaves
	if err != nil {
		return outcome{}, err
	}
	if s.Jobs == 0 && s.Refused > 0 && r.action() == admin.Resume {
		return outcome{}, fault{http.StatusConflict, "These jobs are held while their tenant is paused. Resume the tenant, under Tenants."}
	}
	if s.Jobs == 0 {
		return outcome{}, fault{http.StatusConflict, "That applies to no job in this list."}
	}
	heading := fmt.Sprintf("%s %s?", verbOf(r.action()).Button, wording.Plural(s.Jobs, string(f.State)+" job"))
	return r.ask(s, heading, [2]string{"Queue", cmp.Or(f.Queue, "all")}, [2]string{"Kind", cmp.Or(f.Kind, "all")},
		[2]string{"Tenant", f.Tenant}, [2]string{"Tag", f.Tag}, [2]string{"Worker", f.Worker}, [2]string{"Search", f.Search},
		someJobs("Descendants", s.Descendants, "in this list, reached through them"),
		someJobs("Left alone", s.Refused, "that it does not apply to")), nil
}

func someJobs(name string, n int, which string) [2]string {
	if n == 0 {
		return [2]string{}
	}
	return [2]string{name, wording.Plural(n, "job") + " " + which}
}
