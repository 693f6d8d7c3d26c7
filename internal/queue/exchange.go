package queue

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// What one exchange may carry, so that it holds Redis for a few milliseconds at most.
const (
	MaxClaims   = 500
	MaxPlain    = 1000
	maxOutcomes = 200
	maxSettled  = 100 // of those, the ones whose records the script must decode
)

// OutcomesThatFit returns how many of the outcomes, from the first, one exchange may carry.
func OutcomesThatFit(outcomes []job.Outcome) int {
	size, settled := 0, 0
	for i := range outcomes {
		if i == maxOutcomes || settled == maxSettled || size > job.MaxArgs/2 {
			return i
		}
		size += len(outcomes[i].Result) + len(outcomes[i].Error) + outcomes[i].Copied
		if outcomes[i].Record == nil {
			settled++
		}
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
	Outcomes []job.Outcome
	Want     int
	Plan     []Turn
	Chosen   *Contender // claims one job in place of Want and Plan
	Suspect  bool       // whether the worker would take one
	Quick    bool       // it neither renews the lease nor promotes what is due

	// If every job that the worker could claim may wait, and none is more urgent than another, it claims so many
	// more, by this plan for them all.
	Ahead     int
	AheadPlan []Turn
	Strict    bool // each of its queues is more urgent than the next
}

// Done reports a plain job that completed.
type Done struct {
	job.Held
	Meta *job.Meta
}

// An Answer is Redis's half of an exchange.
type Answer struct {
	Claim     string
	Jobs      []job.Record
	Ahead     []job.Record  // those past Want, without their large arguments
	Strays    []job.Outcome // for the claims that must not start
	Gap       bool          // Redis may have lost earlier exchanges
	More      bool          // there may be more to claim
	FollowUps bool          // the exchange left some
	NextDue   time.Duration // until something needs promoting; negative if a quick exchange did not look

	ChosenScore int64 // from which to look for the next job of the chosen tenant; zero if that is not known
}

// A Stream is one worker's exchanges with one partition. One goroutine uses it.
type Stream struct {
	partition    *Partition
	sequence     script.Sequence
	lease        job.Millis
	kinds, rated string
	prompt       string
	known        map[string]bool      // stored kinds
	lanes        map[string]*job.Meta // the few distinct Metas of plain jobs, parsed once
}

// NewStream starts the exchanges of a worker that knows the kinds. If it has several streams, each is named
// by its ID, a dot and a number.
func (p *Partition) NewStream(worker string, lease time.Duration, kinds []*job.Kind) *Stream {
	s := &Stream{
		partition: p, sequence: script.Sequence{Stream: worker, Seq: 1}, lease: job.MillisIn(lease),
		kinds: listKinds(kinds), rated: listKinds(slices.DeleteFunc(slices.Clone(kinds), func(k *job.Kind) bool { return k.Rate == 0 })),
		prompt: listKinds(slices.DeleteFunc(slices.Clone(kinds), (*job.Kind).MayWait)),
		known:  map[string]bool{}, lanes: map[string]*job.Meta{},
	}
	for _, k := range kinds {
		s.known[job.StoredKind(k.Kind, k.Version)] = true
	}
	return s
}

// listKinds puts each one's stored name between tabs.
func listKinds(kinds []*job.Kind) string {
	list := "\t"
	for _, k := range kinds {
		list += job.StoredKind(k.Kind, k.Version) + "\t"
	}
	return list
}

// Each argument costs Redis about as much as a small command, so this request packs its lists into texts.
type exchangeRequest struct {
	script.Sequence
	Lease        job.Millis // zero for a quick exchange
	Want         int
	Plan         []byte // a line "quota queue" for each turn
	Kinds, Rated string // that the worker knows, and those of them with a rate; each between tabs
	TakesSuspect bool
	Chosen       []byte // as JSON, or empty
	Ahead        []byte // as JSON, or empty
	Outcomes     []byte // as JSON, or empty

	Summarised []summarised

	// These are of the other plain jobs that completed.
	PlainClaims []byte // a line "count claim" for each run of them that shares a claim
	PlainKeys   []byte // as JSON, their limit keys and their tags; empty if they have none
	PlainIDs    script.Span
}

// summarised is a plain job that completed, and stays for its summary.
type summarised struct {
	job.Held
	Index, Record string // see [job.Record.Summarised]
	Commits       int64
	Tags          int
}

type aheadRequest struct {
	Want   int    `json:"want"`
	Plan   string `json:"plan"`
	Prompt string `json:"prompt"` // the kinds that may not wait, between tabs
	Strict bool   `json:"strict"`
}

type exchangeReply struct {
	Gap, More, FollowUps bool
	NextDue              job.Millis
	ChosenScore          int64
	IDs                  string // of the claimed jobs, between spaces
	Records              []script.Optional
}

var exchangeScript = script.New[exchangeRequest, exchangeReply](Lua, "exchange.lua")

// Exchange reports and claims. After an error the same Request must be sent again.
func (s *Stream) Exchange(ctx context.Context, req *Request) (Answer, error) {
	reply, err := exchangeScript.Run(ctx, s.partition.Partition, s.pack(req))
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{
		Claim: s.sequence.Stream + "." + strconv.FormatInt(int64(s.sequence.Seq), 10),
		Gap:   reply.Gap, More: reply.More, FollowUps: reply.FollowUps, NextDue: reply.NextDue.Duration(), ChosenScore: reply.ChosenScore,
	}
	s.decode(&answer, strings.Fields(reply.IDs), reply.Records)
	if req.Ahead > 0 {
		starting := min(req.Want, len(answer.Jobs))
		answer.Jobs, answer.Ahead = answer.Jobs[:starting:starting], answer.Jobs[starting:]
	}
	if err := s.readPayloads(ctx, answer.Jobs); err != nil {
		return Answer{}, err
	}
	s.sequence.Seq++
	return answer, nil
}

func (s *Stream) pack(req *Request) exchangeRequest {
	packed := exchangeRequest{
		Sequence: s.sequence, Want: req.Want, Plan: planLines(req.Plan), Kinds: s.kinds, Rated: s.rated, TakesSuspect: req.Suspect,
		PlainClaims: claimRuns(req.Plain), PlainKeys: keysOf(req.Plain), PlainIDs: make(script.Span, len(req.Plain)),
	}
	if !req.Quick {
		packed.Lease = s.lease
	}
	if req.Ahead > 0 {
		packed.Ahead = codec.EncodeOwn(aheadRequest{req.Want + req.Ahead, string(planLines(req.AheadPlan)), s.prompt, req.Strict})
	}
	if req.Chosen != nil {
		packed.Chosen = codec.EncodeOwn(req.Chosen)
	}
	var others []*job.Outcome
	for i := range req.Outcomes {
		if o := &req.Outcomes[i]; o.Record == nil {
			others = append(others, o)
		} else {
			index := string(job.Completed) + "\t" + o.Record.Queue + "\t" + job.StoredKind(o.Record.Kind, o.Record.Version)
			packed.Summarised = append(packed.Summarised, summarised{o.Held, index, o.Record.Summarised(o), o.Commits, len(o.Record.StoredTags())})
		}
	}
	if others != nil {
		packed.Outcomes = codec.EncodeOwn(others)
	}
	for i := range req.Plain {
		packed.PlainIDs[i] = &req.Plain[i].ID
	}
	return packed
}

func planLines(plan []Turn) (lines []byte) {
	for _, turn := range plan {
		lines = append(strconv.AppendInt(lines, int64(turn.Quota), 10), ' ')
		lines = append(append(lines, turn.Queue...), '\n')
	}
	return lines
}

func claimRuns(jobs []Done) (runs []byte) {
	count := 0
	for i, done := range jobs {
		count++
		if i+1 == len(jobs) || jobs[i+1].Claim != done.Claim {
			runs, count = fmt.Appendf(runs, "%d %s\n", count, done.Claim), 0
		}
	}
	return runs
}

func keysOf(jobs []Done) []byte {
	gated := slices.ContainsFunc(jobs, func(job Done) bool { return job.Meta.Gate != "" })
	tagged := slices.ContainsFunc(jobs, func(job Done) bool { return job.Meta.Tagged() })
	if !gated && !tagged {
		return nil
	}
	var keys struct {
		Gates []string   `json:"gates,omitempty"`
		Tags  [][]string `json:"tags,omitempty"`
	}
	for _, job := range jobs {
		if gated {
			keys.Gates = append(keys.Gates, job.Meta.Gate)
		}
		if tagged {
			keys.Tags = append(keys.Tags, append([]string{}, job.Meta.StoredTags()...)) // never null
		}
	}
	return codec.EncodeOwn(keys)
}
