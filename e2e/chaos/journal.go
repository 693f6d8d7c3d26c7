package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// What a journal records.
const (
	// From the round.
	applied    = "fault"
	enqueued   = "enqueued"
	duplicate  = "duplicate"
	paused     = "paused"
	killed     = "killed"
	died       = "died" // a worker ended by itself, or badly
	outage     = "outage"
	rolledBack = "rolled back" // writes to Partition from Since to At may be lost
	calm       = "calm"

	// From handlers.
	began      = "began"
	unitDone   = "unit"
	returned   = "returned"
	storeError = "store error"

	// From the calls that Redis answered: sent at Since, and answered at At.
	renewed   = "renewed"
	claimed   = "claimed"
	committed = "committed"
	reported  = "reported"
)

// A moment is microseconds on the clock that all the processes share.
type moment int64

const never = moment(1 << 62)

func now() moment                           { return moment(time.Now().UnixMicro()) }
func (m moment) add(d time.Duration) moment { return m + moment(d.Microseconds()) }
func (m moment) sub(o moment) time.Duration { return time.Duration(m-o) * time.Microsecond }

type event struct {
	What      string `json:"what"`
	At        moment `json:"at"`
	Since     moment `json:"since,omitzero"`
	First     moment `json:"first,omitzero"` // when a call that was retried was first sent
	Process   string `json:"process,omitzero"`
	Partition int    `json:"partition,omitzero"`
	Job       string `json:"job,omitzero"`
	Claim     string `json:"claim,omitzero"`
	Kind      string `json:"kind,omitzero"`
	Key       string `json:"key,omitzero"`
	Unit      int    `json:"unit,omitzero"`
	Ending    string `json:"ending,omitzero"`
	Detail    string `json:"detail,omitzero"`
}

// A journal is one process's record. Each event is one write, so kill -9 loses none that was added.
type journal struct {
	*os.File
	process string
}

func openJournal(dir, process string) (*journal, error) {
	file, err := os.OpenFile(filepath.Join(dir, process+".jsonl"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return &journal{file, process}, err
}

func (j *journal) add(e event) {
	if e.At == 0 {
		e.At = now()
	}
	if e.Process == "" {
		e.Process = j.process
	}
	line, _ := json.Marshal(e) // only numbers and text
	if _, err := j.Write(append(line, '\n')); err != nil {
		exit(err)
	}
}

// readJournals returns every event, in order of time.
func readJournals(dir string) (events []event, err error) {
	files, _ := filepath.Glob(filepath.Join(dir, "*.jsonl")) // the pattern is well formed
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) { // the last may be half written
			var e event
			if err := json.Unmarshal(line, &e); err != nil {
				return nil, err
			}
			events = append(events, e)
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return int(a.At - b.At) })
	return events, nil
}
