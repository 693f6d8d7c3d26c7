package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/codec"
)

// State is where a job is in its life. The package doc has the table.
type State string

// The states of a job.
const (
	Scheduled State = "scheduled"
	Retrying  State = "retrying"
	Blocked   State = "blocked"
	Throttled State = "throttled"
	Ready     State = "ready"
	Running   State = "running"
	Waiting   State = "waiting"
	Paused    State = "paused"
	Dead      State = "dead"
	Completed State = "completed"
	Cancelled State = "cancelled"

	Pending State = "pending" // in a SQL outbox, so no record has it
)

// Ended reports whether a job in this state stays there unless someone acts on it.
func (s State) Ended() bool { return s == Completed || s == Cancelled || s == Dead }

// Millis is a time or a duration in milliseconds, which is all that Lua's 14 digits can hold.
type Millis int64

// Time reads m as a time. Zero is the zero time.
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// Duration reads m as a duration.
func (m Millis) Duration() time.Duration {
	return time.Duration(min(m, math.MaxInt64/1_000_000)) * time.Millisecond
}

// MillisIn rounds a duration up, so that nothing happens early.
func MillisIn(d time.Duration) Millis {
	if d%time.Millisecond > 0 {
		return Millis(d/time.Millisecond + 1)
	}
	return Millis(d / time.Millisecond)
}

// MillisAt rounds a time up.
func MillisAt(t time.Time) Millis { return Millis(t.Add(time.Millisecond - 1).UnixMilli()) }

// Lane is all that a plain job's Meta holds, hence the short names.
type Lane struct {
	Kind     string `json:"k"`
	Queue    string `json:"q"`
	Priority int    `json:"p,omitzero"`
}

// Meta is the part of a job that scripts read and write.
type Meta struct {
	Lane
	State   State `json:"s,omitzero"` // empty when ready or running
	Version int   `json:"-"`          // of its kind: see [StoredKind]

	// Set at enqueue.
	Delay      Millis   `json:"delay,omitzero"` // becomes Due, on Redis's clock
	Keep       Millis   `json:"keep,omitzero"`
	Tags       []string `json:"tags,omitempty"`
	Hidden     []string `json:"hidden,omitempty"` // inherited tags that hold an ancestor's secret
	Gate       string   `json:"gate,omitzero"`
	Rate       string   `json:"rate,omitzero"`
	Unique     string   `json:"unique,omitzero"`
	UntilStart bool     `json:"untilStart,omitzero"`
	Once       string   `json:"once,omitzero"`
	OnceFor    Millis   `json:"onceFor,omitzero"`
	Rules      *Rules   `json:"rules,omitzero"`
	Parent     string   `json:"parent,omitzero"`
	Above      []string `json:"above,omitempty"`    // the gates that its ancestors hold
	Line       []string `json:"line,omitempty"`     // its ancestors, each as ID.generation
	Secret     []string `json:"secret,omitempty"`   // its kind's, which may be unpublished, and those of the jobs that it came from
	NoRestart  bool     `json:"noRestart,omitzero"` // also if a descendant has it

	// Kept by scripts.
	Large         bool   `json:"large,omitzero"`
	Size          int    `json:"size,omitzero"` // of a large payload; the first release does not say
	Slot          bool   `json:"slot,omitzero"`
	Due           Millis `json:"due,omitzero"`
	ReadySince    Millis `json:"ready,omitzero"`
	Ended         Millis `json:"ended,omitzero"`
	Ran           Millis `json:"ran,omitzero"`
	Runs          int    `json:"runs,omitzero"`
	Attempts      int    `json:"attempts,omitzero"` // errors since the last progress
	Errors        int    `json:"errors,omitzero"`
	Interruptions int    `json:"interruptions,omitzero"`
	Stalls        int    `json:"stalls,omitzero"` // interruptions since the last progress
	Crashes       int    `json:"crashes,omitzero"`
	Streak        int    `json:"streak,omitzero"` // crashes since the last progress
	Error         string `json:"error,omitzero"`
	Unit          *Unit  `json:"unit,omitzero"` // the unit that failed
	Skip          *Unit  `json:"skip,omitzero"`
	Logged        bool   `json:"logged,omitzero"`
	Damaged       bool   `json:"damaged,omitzero"` // these are the fields that could be saved
	HasResult     bool   `json:"result,omitzero"`

	// Kept by commits.
	Generation  int    `json:"gen,omitzero"`
	Stored      bool   `json:"stored,omitzero"`
	Progressed  bool   `json:"progressed,omitzero"`
	Advanced    Millis `json:"advanced,omitzero"` // when it last made progress
	Done        int64  `json:"done,omitzero"`
	Failed      int64  `json:"failed,omitzero"`
	ChildDone   int64  `json:"childDone,omitzero"`
	ChildFailed int64  `json:"childFailed,omitzero"`
}

// A Unit names one unit of a loop.
type Unit struct {
	Step   string `json:"step"`
	Number int64  `json:"number"`
	Key    string `json:"key"`
	Label  string `json:"label"`
}

// Plain reports whether completing the job takes no more than deleting its record and leaving its slot.
func (m *Meta) Plain() bool {
	return m.Keep == 0 && m.Tags == nil && m.Unique == "" && m.Once == "" &&
		(m.Rules == nil || m.Rules.Finally == nil) && m.Parent == "" && !m.Large && !m.Logged && !m.Stored
}

// Suspect reports whether the job may be what keeps killing its workers.
func (m *Meta) Suspect() bool { return m.Streak >= 2 }

// A Record is a stored job. Its Meta may be shared, and must not be changed.
type Record struct {
	ID string
	*Meta
	Payload string // headers, a newline, arguments
}

// Args returns the job's arguments as JSON.
func (r *Record) Args() string {
	_, args, _ := strings.Cut(r.Payload, "\n")
	return args
}

// Headers returns the job's headers, or nil.
func (r *Record) Headers() map[string]string {
	line, _, _ := strings.Cut(r.Payload, "\n")
	if line == "" {
		return nil
	}
	var headers map[string]string
	_ = json.Unmarshal([]byte(line), &headers) // NewSpec encoded them
	return headers
}

var errDamaged = errors.New("the job's record is damaged")

func parseMeta(text string) (*Meta, error) {
	meta := new(Meta)
	if codec.Unmarshal(text, meta) != nil || meta.Kind == "" || meta.Queue == "" || !slices.Contains(storedStates, meta.State) {
		return nil, errDamaged
	}
	meta.Kind, meta.Version = SplitKind(meta.Kind)
	return meta, nil
}

var storedStates = []State{"", Scheduled, Retrying, Blocked, Throttled, Waiting, Paused, Dead, Completed, Cancelled}

// ErrNotFound means that Redis has no such job.
var ErrNotFound = errors.New("no such job")

func notFound(id string) error { return fmt.Errorf("job %q: %w", id, ErrNotFound) }

// A Job is a Record as a reader sees it: its State is never empty.
type Job struct {
	Record
	Claim  string // while it runs
	Stop   Action // what its worker has been asked to do
	Result string
}

// Worker returns the ID of the worker that runs the job, if one does.
func (j *Job) Worker() string { return WorkerOf(j.Claim) }

var (
	readScript     = link("read")
	setAsideScript = link("set_aside")
)

// Jobs reads those of the jobs that exist. Unless whole, it leaves out large payloads and results. One whose
// record does not decode is made dead first.
func (p *Partition) Jobs(ctx context.Context, ids []string, whole bool) ([]Job, error) {
	jobs, damaged, err := p.read(ctx, ids, whole)
	if err != nil || damaged == nil {
		return jobs, err
	}
	if err := p.run(ctx, setAsideScript, damaged...).Err(); err != nil {
		return nil, err
	}
	if jobs, damaged, err = p.read(ctx, ids, whole); damaged != nil {
		return nil, fmt.Errorf("job %s: %w", damaged[0], errDamaged)
	}
	return jobs, err
}

// read also returns the ID and text of each record that does not decode.
func (p *Partition) read(ctx context.Context, ids []string, whole bool) (jobs []Job, damaged []any, err error) {
	rows, err := replyOf(p.run(ctx, readScript, appendAll([]any{whole}, ids)...))
	jobs = make([]Job, 0, len(rows))
	for i := range rows {
		row := rows.list(i)
		if row[0] == nil {
			continue
		}
		text, payload, found := strings.Cut(row.text(0), "\n")
		meta, err := parseMeta(text)
		if err != nil || !found {
			damaged = append(damaged, ids[i], row.text(0))
			continue
		}
		if row.bool(4) && meta.State == Blocked {
			meta.State, meta.Slot = Ready, true
		}
		job := Job{Record: Record{ids[i], meta, payload + row.text(2)}, Result: row.text(3)}
		if job.Claim, job.Stop = splitClaim(row.text(1)); job.Claim != "" {
			job.State = Running
		} else if job.State == "" {
			job.State = Ready
		}
		jobs = append(jobs, job)
	}
	return jobs, damaged, err
}

// AllJobs reads every job in the partition. It is for tests.
func (p *Partition) AllJobs(ctx context.Context) (all []Job, err error) {
	ids, err := p.store.Redis.HKeys(ctx, p.key("jobs")).Result()
	for chunk := range slices.Chunk(ids, 100) {
		jobs, err := p.Jobs(ctx, chunk, true)
		if err != nil {
			return nil, err
		}
		all = append(all, jobs...)
	}
	return all, err
}

// An Event is one line of a job's timeline: the end of a run, or someone's action.
type Event struct {
	At     Millis `json:"at"`
	What   string `json:"what"` // an Ending, an Action, or "crashed"
	By     string `json:"by"`
	Ran    Millis `json:"ran"`
	Detail string `json:"detail"`
}

// Events returns a job's last hundred events, oldest first.
func (p *Partition) Events(ctx context.Context, id string) ([]Event, error) {
	return decodeEach[Event](p.store.Redis.LRange(ctx, p.key("job:"+id+":events"), 0, -1).Result())
}

func decodeEach[T any](texts []string, err error) ([]T, error) {
	values := make([]T, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		err = json.Unmarshal([]byte(texts[i]), &values[i])
	}
	return values, err
}

// encode is for our own types, which always encode.
func encode[T any](value T) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

func appendAll[T any](args []any, values []T) []any {
	for _, value := range values {
		args = append(args, value)
	}
	return args
}
