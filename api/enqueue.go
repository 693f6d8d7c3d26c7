package api

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/goccy/go-json/jsontext"

	"github.com/baton/baton/internal/job"
)

const (
	maxBatch    = 1000
	maxProblems = 100 // after which the rest of a batch is not looked at

	keyHeader = "Idempotency-Key"
)

func (s *server) enqueueOne(w http.ResponseWriter, r *http.Request) error {
	request, err := readRequest[jobRequest](w, r)
	if err != nil {
		return err
	}
	if keys := r.Header.Values(keyHeader); keys != nil {
		if len(keys) > 1 || request.IdempotencyKey != nil {
			return invalid(problem{"idempotency_key", "give it once, in the body or in the header " + keyHeader})
		}
		request.IdempotencyKey = &keys[0]
	}
	spec, problems, err := s.newIntake().accept(r.Context(), "", request)
	if err != nil {
		return err
	}
	if problems != nil {
		return invalid(problems...)
	}
	results, err := s.store(r.Context(), []job.Spec{spec})
	switch {
	case err != nil:
		return err
	case results[0].Outcome == duplicate:
		return reply(w, http.StatusOK, results[0])
	}
	return reply(w, http.StatusCreated, results[0])
}

type batchRequest struct {
	Jobs jsontext.Value `json:"jobs"`
}

type batchReply struct {
	Error *failure `json:"error,omitzero"`
	Jobs  []result `json:"jobs"`
}

// enqueueMany stores nothing unless every job is right.
func (s *server) enqueueMany(w http.ResponseWriter, r *http.Request) error {
	if r.Header.Values(keyHeader) != nil {
		return invalid(problem{keyHeader, "a key names one job: give each job its own idempotency_key"})
	}
	batch, err := readRequest[batchRequest](w, r)
	if err != nil {
		return err
	}
	entries, err := split(batch.Jobs)
	if err != nil {
		return err
	}
	specs, in := make([]job.Spec, len(entries)), s.newIntake()
	var all []problem
	for i := 0; i < len(entries) && len(all) < maxProblems && err == nil; i++ {
		field := fmt.Sprintf("jobs[%d]", i)
		request, problems := decode[jobRequest](field, entries[i])
		if problems == nil {
			specs[i], problems, err = in.accept(r.Context(), field, request)
		}
		all = append(all, problems...)
	}
	if all != nil {
		refused := invalid(all...)
		refused.Message = "no job was enqueued: " + refused.Message
		return refused
	}
	results := unsent(len(specs))
	if err == nil {
		results, err = s.store(r.Context(), specs)
	}
	if err != nil {
		failed := s.failureOf(err)
		return reply(w, failed.status, batchReply{failed, results})
	}
	return reply(w, http.StatusOK, batchReply{Jobs: results})
}

// split returns the entries of a batch. It counts them before any is decoded, which takes far more memory.
func split(list jsontext.Value) (entries []jsontext.Value, _ error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(list))
	if start, _ := decoder.ReadToken(); start.Kind() != '[' {
		return nil, invalid(problem{"jobs", "it must be a list of jobs"})
	}
	for decoder.PeekKind() != ']' {
		if len(entries) == maxBatch {
			return nil, refusal(http.StatusRequestEntityTooLarge, "no job was enqueued: a batch may have 1,000 jobs, and this has more")
		}
		entry, _ := decoder.ReadValue() // readBody has checked the syntax
		entries = append(entries, entry.Clone())
	}
	return entries, nil
}
