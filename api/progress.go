package api

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

type report struct {
	State  worker.State `json:"state"`
	Done   int64        `json:"done"`
	Failed int64        `json:"failed"`
	Steps  []step       `json:"steps"`
}

type step struct {
	Name        string    `json:"name"`
	Finished    bool      `json:"finished"`
	Done        int64     `json:"done"`
	Failed      int64     `json:"failed"`
	Errors      int64     `json:"errors"`
	Fraction    *float64  `json:"fraction,omitzero"`
	SecondsLeft float64   `json:"seconds_left,omitzero"`
	Updated     time.Time `json:"updated,omitzero"`
}

func (s *server) progress(w http.ResponseWriter, r *http.Request, j *admin.Job) error {
	read, err := progress.Read(r.Context(), s.client, j.ID)
	if err != nil {
		return err
	}
	steps := make([]step, len(read.Steps))
	for i, st := range read.Steps {
		steps[i] = step{st.Name, st.Finished, st.Done, st.Failed, st.Errors, nil, st.TimeLeft.Seconds(), st.Updated.UTC()}
		if st.Finished || st.Total > 0 {
			steps[i].Fraction = new(st.Fraction())
		}
	}
	return reply(w, http.StatusOK, report{read.State, read.Done, read.Failed, steps})
}

type errorPage struct {
	Errors     []rowError `json:"errors"`
	Total      int64      `json:"total"`
	NextOffset int        `json:"next_offset,omitzero"`
}

type rowError struct {
	Row     int64  `json:"row"`
	Code    string `json:"code,omitzero"`
	Column  string `json:"column,omitzero"`
	Value   string `json:"value,omitzero"`
	Message string `json:"message"`
}

func (s *server) rowErrors(w http.ResponseWriter, r *http.Request, j *admin.Job) error {
	q, err := readErrorQuery(r.URL.RawQuery)
	if err != nil {
		return err
	}
	read, err := progress.Read(r.Context(), s.client, j.ID)
	if err != nil {
		return err
	}
	var begun []string
	for _, step := range read.Steps {
		begun = append(begun, step.Name)
	}
	at := slices.Index(begun, q.step)
	if at < 0 { // an empty list would pass for a step without errors
		return invalid(problem{"step", fmt.Sprintf("it must name one of the steps that have begun, which are %.2000q", begun)})
	}
	errs, err := progress.Errors(r.Context(), s.client, j.ID, q.step, q.offset, q.limit)
	if err != nil {
		return err
	}
	page := errorPage{Errors: make([]rowError, len(errs)), Total: read.Steps[at].Errors}
	for i, e := range errs {
		page.Errors[i] = rowError{e.Row, e.Code, e.Column, e.Value, e.Message}
	}
	if next := q.offset + len(errs); len(errs) > 0 && int64(next) < page.Total {
		page.NextOffset = next
	}
	return reply(w, http.StatusOK, page)
}

type errorQuery struct {
	step          string
	offset, limit int
}

func readErrorQuery(raw string) (errorQuery, error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return errorQuery{}, malformed("the query is not escaped as one must be")
	}
	q := errorQuery{step: values.Get("step"), limit: 100}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case len(values[name]) > 1:
			err = errors.New("it is given twice")
		case name == "offset":
			q.offset, err = wholeNumber(values.Get(name), 0, math.MaxInt32)
		case name == "limit":
			q.limit, err = wholeNumber(values.Get(name), 1, progress.MaxPage)
		case name != "step":
			err = errors.New("there is no such parameter: they are step, offset and limit")
		}
		if err != nil {
			return q, invalid(problem{joined("", name), err.Error()})
		}
	}
	return q, nil
}

func wholeNumber(text string, least, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("it must be a whole number from %d to %d", least, most)
	}
	return n, nil
}
