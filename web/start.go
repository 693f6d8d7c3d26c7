package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/form"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/tasks"
	"github.com/baton/baton/worker"
)

// start is the action that enqueues a job, of a kind or for a recurring task. Its forms have a random field
// "once", by which one that is sent twice makes one job.
const start admin.Action = "start"

// startPage lists the kinds that can be started, or else has the form of one.
type startPage struct {
	Kinds []*job.Kind

	Kind *job.Kind
	*form.Form
	Once    string
	Problem string // that belongs to no input
	Twin    string // the job that stood in the way
}

// Shape tells a form that was made for other arguments than the kind has now.
func (p *startPage) Shape() string {
	return job.Digest(fmt.Sprintf("%d %s", p.Kind.Version, codec.EncodeOwn(p.Kind.Outline)))
}

func (p *startPage) again(status int) outcome {
	return outcome{mend: &mending{"start", "Start a job", p}, status: status}
}

func (d *dashboard) start(r *request) (any, error) {
	r.Live = false
	return d.loadStart(r)
}

func (d *dashboard) loadStart(r *request) (*startPage, error) {
	if !r.CanAct {
		return nil, fault{http.StatusForbidden, "The dashboard is read-only."}
	}
	catalog, err := bridge.Store(d.admin.Client()).Catalog(r.ctx)
	if err != nil {
		return nil, err
	}
	p := new(startPage)
	for _, name := range slices.Sorted(maps.Keys(catalog.Kinds)) {
		if kind := catalog.Kinds[name]; kind.Dashboard {
			p.Kinds = append(p.Kinds, kind)
		}
	}
	if r.Param("kind") == "" {
		return p, nil
	}
	p.Kind = catalog.Kinds[r.Param("kind")]
	if !slices.Contains(p.Kinds, p.Kind) {
		return nil, fault{http.StatusNotFound, "No kind of that name can be started here. Mark it with worker.AllowDashboardStart, and start a worker that handles it."}
	}
	p.Form = form.New(p.Kind.Outline, catalog.SecretFields(&job.Meta{Lane: p.Kind.Lane}))
	return p, nil
}

func (d *dashboard) actOnKind(r *request) (outcome, error) {
	p, err := d.loadStart(r)
	if err != nil {
		return outcome{}, err
	}
	p.Once = r.field("once")
	if r.action() != start || p.Kind == nil || p.Once == "" {
		return outcome{}, badRequest("Start a job from its kind's form.")
	}
	spec, ok := d.readStart(r, p)
	if !ok {
		return p.again(http.StatusBadRequest), nil
	}
	id, err := d.enqueueOnce(r, spec)
	if errors.As(err, new(*worker.DuplicateError)) {
		p.Problem, p.Twin = "Another job with the same unique or limit key stood in the way:", id
		return p.again(http.StatusConflict), nil
	}
	if err != nil {
		d.Logger.Error("dashboard request failed", "page", r.Page, "error", err)
		p.Problem = sentence(err.Error()) + " The job may have started. If you send the same values again, it starts at most once."
		if errors.Is(err, worker.ErrFull) {
			p.Problem = "The job was not started. " + sentence(err.Error())
		}
		return p.again(http.StatusServiceUnavailable), nil
	}
	return outcome{started: id}, nil
}

// readStart makes a job from the form, or else notes on the page what is wrong.
func (d *dashboard) readStart(r *request, p *startPage) (_ job.Spec, ok bool) {
	args := p.Fill(r.http.PostForm)
	if r.field("shape") != p.Shape() {
		p.Problem = "This kind's arguments have changed since the form was opened. Check every field."
		return job.Spec{}, false
	}
	spec, err := p.Kind.Accept(args, job.EnqueueOptions{
		Once:    fmt.Sprintf("dashboard\t%s\t%s", p.Once, args), // someone who goes back and edits the form means another job
		OnceFor: 24 * time.Hour,
		Outside: true,
		Headers: bridge.Headers(r.ctx, d.admin.Client(), p.Kind.Kind, nil),
	})
	if err != nil {
		if others := p.Blame(codec.ProblemsIn(err)); others != nil {
			p.Problem = sentence(others.Error())
		}
	}
	return spec, err == nil && p.FirstAtFault() == nil
}

// enqueueOnce returns a DuplicateError only for a job that another form has started.
func (d *dashboard) enqueueOnce(r *request, spec job.Spec) (id string, _ error) {
	results, err := bridge.Enqueue(r.ctx, d.admin.Client(), []job.Spec{spec})
	if err != nil {
		return "", err
	}
	id = results[0].ID
	if !results[0].Duplicate {
		return id, nil
	}
	ours, _ := job.ParseMeta(spec.Meta, false) // Accept wrote it
	twin, err := bridge.Store(d.admin.Client()).Job(r.ctx, id)
	switch {
	case errors.Is(err, worker.ErrNotFound): // only an idempotency key outlasts its job
		return id, nil
	case err == nil && twin.Once != ours.Once && twin.Debounce == "":
		return id, &worker.DuplicateError{ID: id}
	}
	return id, err
}

func (d *dashboard) runTask(r *request) (outcome, error) {
	id, err := d.admin.RunTask(r.ctx, r.field("name"), r.field("once"))
	if errors.Is(err, tasks.ErrUnfit) {
		err = fault{http.StatusConflict, sentence(err.Error())}
	}
	return outcome{started: id}, err
}
