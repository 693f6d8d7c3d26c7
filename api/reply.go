package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/worker"
)

func reply[T any](w http.ResponseWriter, status int, body T) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller may have left
	return nil
}

// A failure is an error that is meant for the caller.
type failure struct {
	status   int
	Code     string    `json:"code"`
	Message  string    `json:"message"`
	Problems []problem `json:"problems,omitempty"`
}

// A problem is one thing wrong with a request.
type problem struct {
	Field   string `json:"field"` // such as "jobs[2].args.company"
	Message string `json:"message"`
}

func (f *failure) Error() string { return f.Message }

var codes = map[int]string{
	http.StatusBadRequest:            "malformed",
	http.StatusUnauthorized:          "unauthorized",
	http.StatusForbidden:             "read_only",
	http.StatusNotFound:              "not_found",
	http.StatusMethodNotAllowed:      "method_not_allowed",
	http.StatusConflict:              "wrong_state",
	http.StatusRequestEntityTooLarge: "too_large",
	http.StatusUnprocessableEntity:   "invalid",
	http.StatusTooManyRequests:       "too_many_guesses",
	http.StatusServiceUnavailable:    "unavailable",
}

func refusal(status int, message string, problems ...problem) *failure {
	return &failure{status, codes[status], message, problems}
}

var (
	errNoRoute = refusal(http.StatusNotFound, "there is no such path: see /v1/openapi.yaml")

	// errNoJob does not tell a job that is out of reach from one that does not exist.
	errNoJob = refusal(http.StatusNotFound, "there is no such job, or it is no longer kept, or its kind lacks the option worker.AllowAPI")
)

// invalid refuses a request for what its fields hold. The message is that of the first problem.
func invalid(problems ...problem) *failure {
	message := strings.TrimPrefix(problems[0].Field+": "+problems[0].Message, ": ")
	return refusal(http.StatusUnprocessableEntity, message, problems...)
}

// problemsIn names the faults that a check has found in the JSON of one field.
func problemsIn(field string, err error) (problems []problem) {
	for _, p := range codec.ProblemsIn(err) {
		problems = append(problems, problem{joined(field, p.Field()), p.Err.Error()})
	}
	return problems
}

// joined names a field inside another. Either name may be empty.
func joined(outer, inner string) string {
	const longest = 200
	if len(inner) > longest {
		inner = strings.ToValidUTF8(inner[:longest], "") + "…"
	}
	if outer == "" || inner == "" {
		return outer + inner
	}
	return outer + "." + inner
}

// failureOf keeps Redis's own errors, which name addresses, for the log.
func (s *server) failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	switch {
	case errors.Is(err, worker.ErrNotFound):
		return errNoJob
	case errors.Is(err, worker.ErrWrongState):
		return refusal(http.StatusConflict, err.Error())
	}
	s.log.Error("API request failed", "error", err)
	if errors.Is(err, worker.ErrFull) {
		return &failure{status: http.StatusServiceUnavailable, Code: "full", Message: "Redis is full: try again once the workers have drained it"}
	}
	return refusal(http.StatusServiceUnavailable, "Redis did not answer, so a write may or may not have taken effect: the server's log has the cause")
}

func (s *server) fail(w http.ResponseWriter, err error) {
	f := s.failureOf(err)
	_ = reply(w, f.status, map[string]*failure{"error": f})
}
