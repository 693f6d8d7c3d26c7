package web

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

// A fault is an error that is meant for the visitor.
type fault struct {
	Status  int
	Message string
}

func (f fault) Error() string { return f.Message }

// Heading is the title of the fault's page.
func (f fault) Heading() string {
	switch f.Status {
	case http.StatusNotFound:
		return "Not found"
	case http.StatusGone:
		return "This job is no longer kept"
	case http.StatusConflict:
		return "Nothing was changed"
	case http.StatusServiceUnavailable:
		return "The fleet did not answer"
	}
	return "That cannot be done"
}

func badRequest(format string, args ...any) error {
	return fault{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// missingJob tells a job that has gone from an address that never named one. An ID says when it was made.
func missingJob(id string) fault {
	if !job.IsID(id) {
		return fault{http.StatusNotFound, fmt.Sprintf("%.40q is not the ID of a job.", id)}
	}
	return fault{http.StatusGone, fmt.Sprintf("It was enqueued %s, and has since completed, been deleted, or ended and expired. "+
		"A job with no progress and no result is forgotten 10 minutes after it completes, unless it is enqueued with Keep.", wording.When(job.CreatedAt(id)))}
}

func (r *request) faultOf(err error) fault {
	if f, ok := errors.AsType[fault](err); ok {
		return f
	}
	message := sentence(strings.TrimPrefix(err.Error(), admin.ErrInvalid.Error()+": "))
	switch {
	case errors.Is(err, worker.ErrNotFound):
		return missingJob(r.Param("id"))
	case errors.Is(err, recurring.ErrNotFound), errors.Is(err, admin.ErrNoIncident):
		return fault{http.StatusNotFound, message}
	case errors.Is(err, admin.ErrInvalid):
		return fault{http.StatusBadRequest, message}
	case errors.Is(err, worker.ErrWrongState), errors.Is(err, admin.ErrExpired), errors.As(err, new(*worker.DuplicateError)):
		return fault{http.StatusConflict, message}
	}
	return fault{http.StatusServiceUnavailable, message}
}

func (d *dashboard) fail(w http.ResponseWriter, r *request, err error) {
	f := r.faultOf(err)
	if f.Status == http.StatusServiceUnavailable && r.http.Context().Err() == nil {
		d.Logger.Error("dashboard request failed", "page", r.Page, "error", err)
	}
	// A page that could not be loaded comes back by itself, unless it is the address that is wrong.
	r.Title, r.Live = f.Heading(), r.Live && f.Status != http.StatusBadRequest
	if render(w, r, f.Status, "fault", f) != nil {
		http.Error(w, f.Message, f.Status)
	}
}
