package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/goccy/go-json/jsontext"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/worker"
)

// A jobHandler is given the job that the path names, without its secrets.
type jobHandler func(*server, http.ResponseWriter, *http.Request, *admin.Job) error

// ofJob is the only way to a job by its ID, so that no route skips the check of its kind.
func ofJob(handle jobHandler) func(*server, http.ResponseWriter, *http.Request) error {
	return func(s *server, w http.ResponseWriter, r *http.Request) error {
		found, err := s.admin.Status(r.Context(), r.PathValue("id"))
		if err != nil {
			return err
		}
		kind, err := allowedKind(r.Context(), s.client, found.Kind)
		if err != nil {
			return err
		}
		if kind == nil {
			return errNoJob
		}
		return handle(s, w, r, found)
	}
}

// A status is spelled out here, as every reply is, so that the API does not change with Go's types.
type status struct {
	ID        string          `json:"id"`
	Kind      string          `json:"kind"`
	State     worker.State    `json:"state"`
	Requested admin.Action    `json:"requested,omitzero"`
	Queue     string          `json:"queue"`
	Priority  int             `json:"priority"`
	Tenant    string          `json:"tenant,omitzero"`
	Tags      []string        `json:"tags,omitempty"`
	Enqueued  time.Time       `json:"enqueued"`
	Due       time.Time       `json:"due,omitzero"`
	Ended     time.Time       `json:"ended,omitzero"`
	Attempts  int             `json:"attempts"`
	Error     string          `json:"error,omitzero"`
	Result    json.RawMessage `json:"result,omitzero"`
	Awaits    *awaited        `json:"awaits,omitzero"`
}

type awaited struct {
	Signal   string          `json:"signal"`
	Deadline time.Time       `json:"deadline,omitzero"`
	Example  json.RawMessage `json:"example"`
	Refused  string          `json:"refused,omitzero"`
}

func (*server) status(w http.ResponseWriter, _ *http.Request, j *admin.Job) error {
	s := status{
		ID: j.ID, Kind: j.Kind, State: j.State, Requested: j.Requested, Queue: j.Queue, Priority: j.Priority, Tenant: j.Tenant, Tags: j.Tags,
		Enqueued: j.Enqueued.UTC(), Due: j.Due.UTC(), Ended: j.Ended.UTC(), Attempts: j.Attempts, Result: j.Result,
	}
	if !j.Recovered() {
		s.Error = j.Error
	}
	if a := j.Awaits; a != nil {
		s.Awaits = &awaited{a.Signal, a.Deadline.UTC(), a.Example, a.Refused}
	}
	return reply(w, http.StatusOK, s)
}

// settled is the state that an action leaves. To ask for that again is no error, so that a call can be repeated.
var settled = map[admin.Action]worker.State{admin.Pause: worker.Paused, admin.Cancel: worker.Cancelled}

func act(action admin.Action) jobHandler {
	return func(s *server, w http.ResponseWriter, r *http.Request, j *admin.Job) error {
		err := s.admin.Act(r.Context(), action, r.PathValue("id"))
		if errors.Is(err, worker.ErrWrongState) && j.State == settled[action] {
			err = nil
		}
		return done(w, err)
	}
}

type signalRequest struct {
	Name  string         `json:"name"`
	Value jsontext.Value `json:"value"`
}

func (s *server) signal(w http.ResponseWriter, r *http.Request, _ *admin.Job) error {
	request, err := readRequest[signalRequest](w, r)
	if err != nil {
		return err
	}
	if err := job.CheckName("it", request.Name); err != nil {
		return invalid(problem{"name", err.Error()})
	}
	if request.Value == nil {
		return invalid(problem{"value", "it is missing"})
	}
	err = s.client.Signal(r.Context(), r.PathValue("id"), request.Name, json.RawMessage(request.Value))
	if errors.Is(err, worker.ErrBadSignal) {
		return invalid(problemsIn("value", err)...)
	}
	return done(w, err)
}

func done(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
