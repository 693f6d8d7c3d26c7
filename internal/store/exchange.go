package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// What one exchange may carry, so that it holds Redis for a few milliseconds at most.
const (
	MaxClaims   = 500
	MaxPlain    = 1000
	MaxOutcomes = 200
)

// Ending is how a run ended.
type Ending string

// The endings of a run.
const (
	EndCompleted   Ending = "completed"
	EndInterrupted Ending = "interrupted" // back to the front of its queue
	EndFailed      Ending = "failed"
	EndDead        Ending = "dead"
	EndSnoozed     Ending = "snoozed"
	EndYielded     Ending = "yielded" // to the back of its queue
	EndWaiting     Ending = "waiting"
	EndUnstarted   Ending = "unstarted" // back to where it was
	EndLeft        Ending = "left"      // still running as its worker exits; the lease will free it
	EndStray       Ending = "stray"     // no job that can run has the ID; an Error says that its record is damaged
)

// Held is a job and the claim on it. A claim is a stream's name and the number of its exchange.
type Held struct {
	ID    string `json:"id"`
	Claim string `json:"claim"`
}

// WorkerOf returns the worker that made a claim.
func WorkerOf(claim string) string {
	worker, _, _ := strings.Cut(claim, ".")
	return worker
}

func splitClaim(entry string) (string, Action) {
	claim, stop, _ := strings.Cut(entry, " ")
	return claim, Action(stop)
}

// An Outcome reports the end of a run.
type Outcome struct {
	Held
	Ending   Ending `json:"what"`
	By       string `json:"by,omitzero"`
	Ran      Millis `json:"ran"`
	Commits  int64  `json:"commits,omitzero"`
	Result   string `json:"result,omitzero"`
	Error    string `json:"error,omitzero"` // or why it was interrupted
	Unit     *Unit  `json:"unit,omitzero"`
	Attempts int    `json:"attempts,omitzero"`
	Delay    Millis `json:"delay"`
	Awaits   int    `json:"awaits"` // how many children may still be outstanding when it resumes
	Since    Millis `json:"since,omitzero"`
	Gate     string `json:"gate,omitzero"`
	Rate     string `json:"rate,omitzero"`

	Copied int `json:"-"` // bytes of its arguments that a finaliser would be given
}

// OutcomesThatFit returns how many of the outcomes, from the first, one exchange may carry.
func OutcomesThatFit(outcomes []Outcome) int {
	size := 0
	for i := range outcomes {
		if i == MaxOutcomes || size > MaxArgs/2 {
			return i
		}
		size += len(outcomes[i].Result) + len(outcomes[i].Error) + outcomes[i].Copied
	}
	return len(outcomes)
}

// A Turn lets a queue supply up to Quota of an exchange's jobs.
type Turn struct {
	Queue string
	Quota int
}

// A Request is one exchange.
type Request struct {
	Plain    []Done
	Outcomes []Outcome
	Want     int
	Plan     []Turn
	Suspect  bool // whether the worker would take one
	Quick    bool // it neither renews the lease nor promotes what is due
}

// Done reports a plain job that completed.
type Done struct {
	Held
	Gate string
}

// An Answer is Redis's half of an exchange.
type Answer struct {
	Claim   string
	Jobs    []Record
	Strays  []Outcome     // for the claims that must not start
	Gap     bool          // Redis may have lost earlier exchanges
	More    bool          // there may be more to claim
	Chores  bool          // the exchange left follow-ups
	NextDue time.Duration // until something needs promoting; negative if a quick exchange did not look
}

// A Stream is one worker's exchanges with one partition. One goroutine uses it.
type Stream struct {
	partition    *Partition
	worker       string
	lease        Millis
	kinds, rated string
	seq          int64
	known        map[string]bool  // stored kinds
	lanes        map[string]*Meta // the few distinct Metas of plain jobs, parsed once
}

// NewStream starts the exchanges of a worker that knows the kinds. If it has several streams, each is named
// by its ID, a dot and a number.
func (p *Partition) NewStream(worker string, lease time.Duration, kinds []*Kind) *Stream {
	s := &Stream{partition: p, worker: worker, lease: MillisIn(lease), kinds: "\t", rated: "\t", seq: 1, lanes: map[string]*Meta{}}
	s.known = map[string]bool{}
	for _, k := range kinds {
		name := StoredKind(k.Kind, k.Version)
		s.kinds, s.known[name] = s.kinds+name+"\t", true
		if k.Rate > 0 {
			s.rated += name + "\t"
		}
	}
	return s
}

var exchangeScript = link("exchange")

// Exchange reports and claims. After an error the same Request must be sent again.
func (s *Stream) Exchange(ctx context.Context, req *Request) (Answer, error) {
	var plan, outcomes []byte
	for _, turn := range req.Plan {
		plan = append(strconv.AppendInt(plan, int64(turn.Quota), 10), ' ')
		plan = append(append(plan, turn.Queue...), '\n')
	}
	if len(req.Outcomes) > 0 {
		outcomes = encode(req.Outcomes)
	}
	lease := s.lease
	if req.Quick {
		lease = 0
	}
	args := make([]any, 0, 11+len(req.Plain))
	args = append(args, s.worker, s.seq, int64(lease), req.Want, plan, s.kinds, s.rated, req.Suspect, outcomes, claimRuns(req.Plain), gatesOf(req.Plain))
	for i := range req.Plain {
		args = append(args, &req.Plain[i].ID)
	}
	r, err := replyOf(s.partition.run(ctx, exchangeScript, args...))
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{
		Claim: s.worker + "." + strconv.FormatInt(s.seq, 10),
		Gap:   r.bool(0), More: r.bool(1), Chores: r.bool(2), NextDue: Millis(r.int(3)).Duration(),
	}
	s.decode(&answer, strings.Fields(r.text(4)), r.list(5))
	if err := s.readPayloads(ctx, answer.Jobs); err != nil {
		return Answer{}, err
	}
	s.seq++
	return answer, nil
}

// claimRuns spells the claims on jobs as a line 'count claim' for each run of equal ones. Short jobs
// mostly share a claim, and each argument costs Redis about as much as a small command.
func claimRuns(jobs []Done) (runs []byte) {
	count := 0
	for i, job := range jobs {
		if count++; i+1 == len(jobs) || jobs[i+1].Claim != job.Claim {
			runs, count = fmt.Appendf(runs, "%d %s\n", count, job.Claim), 0
		}
	}
	return runs
}

func gatesOf(jobs []Done) []byte {
	if !slices.ContainsFunc(jobs, func(job Done) bool { return job.Gate != "" }) {
		return nil
	}
	gates := make([]string, len(jobs))
	for i, job := range jobs {
		gates[i] = job.Gate
	}
	return encode(gates)
}

func (s *Stream) decode(answer *Answer, ids []string, texts reply) {
	answer.Jobs = make([]Record, 0, len(ids))
	for i, id := range ids {
		text, payload, whole := strings.Cut(texts.text(i), "\n")
		meta, err := s.meta(text)
		stray := Outcome{Held: Held{id, answer.Claim}, Ending: EndStray}
		switch {
		case err != nil || !whole:
			stray.Error = errDamaged.Error()
			answer.Strays = append(answer.Strays, stray)
		case meta.State != "" && meta.State != Blocked: // a job that was passed a slot still says blocked
			answer.Strays = append(answer.Strays, stray)
		default:
			answer.Jobs = append(answer.Jobs, Record{id, meta, payload})
		}
	}
}

func (s *Stream) meta(text string) (*Meta, error) {
	if meta := s.lanes[text]; meta != nil {
		return meta, nil
	}
	meta, err := parseMeta(text)
	if err != nil || !s.known[StoredKind(meta.Kind, meta.Version)] {
		return nil, errDamaged
	}
	if meta.Plain() && meta.ReadySince == 0 && len(s.lanes) < 10_000 {
		s.lanes[strings.Clone(text)] = meta
	}
	return meta, nil
}

// readPayloads reads those that are stored apart, a few megabytes at a time.
func (s *Stream) readPayloads(ctx context.Context, jobs []Record) error {
	var ids []string
	var into []*string
	size := 0
	for i := range jobs {
		if job := &jobs[i]; job.Large {
			ids, into, size = append(ids, job.ID), append(into, &job.Payload), size+cmp.Or(job.Size, MaxArgs/16)
		}
		if size < 2*MaxArgs && (ids == nil || i < len(jobs)-1) {
			continue
		}
		payloads, err := s.partition.store.Redis.HMGet(ctx, s.partition.key("payloads"), ids...).Result()
		if err != nil {
			return err
		}
		for at, payload := range into {
			*payload = reply(payloads).text(at)
		}
		ids, into, size = nil, nil, 0
	}
	return nil
}
