package stats

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
)

const (
	incidentSamples = 5
	// causesPerFlush bounds a Recorder's memory, and how long its call holds Redis.
	causesPerFlush = 100
	maxCause       = 200
	otherCauses    = "(many other causes)"
	crashCause     = "its worker died"
)

// An Incident is the failures of one kind with one cause.
type Incident struct {
	ID       string     `json:"id"`
	Kind     string     `json:"kind"`
	Cause    string     `json:"cause"`
	Error    string     `json:"error"` // the first line of the latest
	Count    int64      `json:"count"`
	Samples  []string   `json:"samples"` // job IDs, latest first
	First    job.Millis `json:"first,omitzero"`
	Last     job.Millis `json:"last,omitzero"`
	Status   string     `json:"status,omitzero"`
	Assignee string     `json:"assignee,omitzero"`
	Reopened int        `json:"reopened,omitzero"`

	Owners map[string]owner `json:"owners"` // by sample; the first release has none
}

// An owner is what an erasure must know of a job to find its error, even after the job has gone.
type owner struct {
	Tags    []string   `json:"tags,omitempty"`
	Parent  string     `json:"parent,omitzero"`
	Line    []string   `json:"line,omitempty"`
	Created job.Millis `json:"created"`
}

func ownerOf(j *job.Record) owner {
	return owner{j.StoredTags(), j.Parent, slices.Concat(j.Line, j.Origin), job.MillisAt(job.CreatedAt(j.ID))}
}

// particulars matches what differs between failures of one cause: quoted values, addresses, and words with
// digits. Its group matches what looks like those and tells causes apart: names, and HTTP or SQL statuses.
var particulars = regexp.MustCompile(`((?:loop|step|fold|export|column|constraint|relation) "[^"]*"|(?i:status|code|http|sqlstate|error)[ :=]+\d{3}\w{0,2}\b)` +
	`|"(?:[^"\\]|\\.)*"|\B'[^']*'\B|[\w.+-]+@[\w.-]+|[\w.-]*\d[\w.-]*`)

// causeOf returns what an error has in common with others like it.
func causeOf(line string) string {
	cause := particulars.ReplaceAllStringFunc(line, func(match string) string {
		return cmp.Or(particulars.FindStringSubmatch(match)[1], "…")
	})
	return strings.ToValidUTF8(cause[:min(len(cause), maxCause)], "")
}

// Failed notes a failure for its incident. The error must have no secrets in it.
func (r *Recorder) Failed(j *job.Record, err string, unit *job.Unit) {
	kind := j.Kind
	line, _, _ := strings.Cut(err, "\n")
	line = strings.ToValidUTF8(line[:min(len(line), 5*maxCause)], "")
	cause := line
	if unit != nil {
		cause = strings.Replace(line, unit.Label+": ", "", 1)
	}
	cause = causeOf(cause)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failures == nil {
		r.failingSince = time.Now()
	}
	find := func() int {
		return slices.IndexFunc(r.failures, func(i Incident) bool { return i.Kind == kind && i.Cause == cause })
	}
	if find() < 0 && len(r.failures) >= causesPerFlush {
		cause = otherCauses
	}
	if find() < 0 {
		r.failures = append(r.failures, Incident{ID: job.Digest(kind + "\t" + cause)[:12], Kind: kind, Cause: cause, Owners: map[string]owner{}})
	}
	i := &r.failures[find()]
	i.Count, i.Error = i.Count+1, line
	i.Samples, i.Owners[j.ID] = job.Union([]string{j.ID}, i.Samples), ownerOf(j)
	if len(i.Samples) > incidentSamples {
		delete(i.Owners, i.Samples[incidentSamples])
		i.Samples = i.Samples[:incidentSamples]
	}
}

// takeFailures also returns when the first of them happened.
func (r *Recorder) takeFailures() (taken []Incident, since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken, r.failures = r.failures, nil
	return taken, r.failingSince
}

// Incidents returns them all, of which there are at most a thousand, latest first.
func (s Store) Incidents(ctx context.Context) ([]Incident, error) {
	incidents, err := codec.DecodeEach[Incident](s.home.Redis.HVals(ctx, s.home.Key("stats:incidents")).Result())
	slices.SortFunc(incidents, func(a, b Incident) int { return cmp.Or(cmp.Compare(b.Last, a.Last), cmp.Compare(a.ID, b.ID)) })
	return incidents, err
}
