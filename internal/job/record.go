package job

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/baton/baton/internal/codec"
)

// Lane is all that a plain job's Meta holds, hence the short names.
type Lane struct {
	Kind     string `json:"k"`
	Queue    string `json:"q"`
	Priority int    `json:"p,omitzero"`
}

// Meta is the part of a job that scripts read and write. They use no field that is not here, which a test checks.
type Meta struct {
	Lane
	State   State  `json:"s,omitzero"` // empty when ready or running
	Version int    `json:"-"`          // of its kind: see [StoredKind]
	Tenant  string `json:"-"`          // stored as a tag: see [TenantMark]

	// Set at enqueue.
	Delay      Millis   `json:"delay,omitzero"` // becomes Due, on Redis's clock
	Keep       Millis   `json:"keep,omitzero"`
	Brief      Millis   `json:"brief,omitzero"`   // how long it is kept once completed, if nothing else keeps it
	Outside    bool     `json:"outside,omitzero"` // it came from the form or the API, which cannot call Validate
	Tags       []string `json:"tags,omitempty"`
	Weight     int      `json:"weight,omitzero"`  // of its tenant; 0 stands for 1
	Hidden     []string `json:"hidden,omitempty"` // inherited tags that hold an ancestor's secret
	Gate       string   `json:"gate,omitzero"`
	Rate       string   `json:"rate,omitzero"`
	Unique     string   `json:"unique,omitzero"`
	UntilStart bool     `json:"untilStart,omitzero"`
	Debounce   string   `json:"debounce,omitzero"` // its key, which becomes Unique
	Longest    Millis   `json:"longest,omitzero"`  // that enqueues may put off its start
	Once       string   `json:"once,omitzero"`
	OnceFor    Millis   `json:"onceFor,omitzero"`
	Rules      *Rules   `json:"rules,omitzero"`
	Parent     string   `json:"parent,omitzero"`
	Above      []string `json:"above,omitempty"`    // digests of the limit and debounce keys that its ancestors hold
	Line       []string `json:"line,omitempty"`     // its ancestors, each as ID.generation
	Secret     []string `json:"secret,omitempty"`   // its kind's, which may be unpublished, and those of the jobs that it came from
	NoRestart  bool     `json:"noRestart,omitzero"` // also if a descendant has it

	// Given to the script that creates the job, and never stored: see queue/pin.go.
	Pin  string `json:"pin,omitzero"`
	Twin string `json:"twin,omitzero"`

	// Kept by scripts.
	Origin []string `json:"origin,omitempty"` // of a finaliser, the Line of its job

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
	Stalls        int    `json:"stalls,omitzero"`    // interruptions since the last progress
	Recovered     bool   `json:"recovered,omitzero"` // from a worker that may yet wake
	Crashes       int    `json:"crashes,omitzero"`
	Streak        int    `json:"streak,omitzero"` // crashes since the last progress
	Error         string `json:"error,omitzero"`
	Unit          *Unit  `json:"unit,omitzero"` // the unit that failed
	Skip          *Unit  `json:"skip,omitzero"`
	Logged        bool   `json:"logged,omitzero"`
	Damaged       bool   `json:"damaged,omitzero"` // these are the fields that could be saved
	HasResult     bool   `json:"result,omitzero"`
	Front         bool   `json:"front,omitzero"`     // it was handed back, so it goes before others of its priority
	HadTurn       bool   `json:"hadTurn,omitzero"`   // it does not wait behind its tenant's backlog
	Displaced     bool   `json:"displaced,omitzero"` // it gave its slot away, so its rate does not count its resume
	Held          bool   `json:"held,omitzero"`      // it is paused because its tenant is
	Left          string `json:"left,omitzero"`      // the claim under which it was still running when its worker exited
	Follows       string `json:"follows,omitzero"`   // the twin that must stop first or, if it is debounced, end
	Latest        Millis `json:"latest,omitzero"`    // the last time to which enqueues may put off its start
	Shared        bool   `json:"shared,omitzero"`    // a debounced child that also stands for an enqueue from outside its family
	Wait          *Wait  `json:"wait,omitzero"`
	OwnPause      bool   `json:"ownPause,omitzero"`    // it stays paused when its parent resumes
	Awaits        int    `json:"awaits,omitzero"`      // how many children may be outstanding when it carries on, or [NoChildren]
	Ends          int    `json:"ends,omitzero"`        // how many finalisers it has had
	Entry         string `json:"entry,omitzero"`       // among the jobs that may be removed early
	By            string `json:"by,omitzero"`          // the worker that completed it, unless a timeline says so
	Summary       string `json:"summary,omitzero"`     // of its steps, once it has completed: see package saved
	JoinedBytes   int64  `json:"joinedBytes,omitzero"` // of its children's outcomes and items, and its signals

	// Kept by commits. A sum of rows is not bounded, so scripts take any number for one.
	Generation  int    `json:"gen,omitzero"`
	LastClaim   string `json:"claim,omitzero"`   // that has committed
	Commits     int64  `json:"commits,omitzero"` // under that claim
	Told        Millis `json:"told,omitzero"`    // when its parent last heard its counts
	Heard       Millis `json:"heard,omitzero"`   // when it last heard those of a child
	Stored      bool   `json:"stored,omitzero"`
	Torn        bool   `json:"torn,omitzero"` // a commit failed halfway, and was not sent again
	Progressed  bool   `json:"progressed,omitzero"`
	Advanced    Millis `json:"advanced,omitzero"` // when it last made progress
	Done        int64  `json:"done,omitzero" lua:"number"`
	Failed      int64  `json:"failed,omitzero" lua:"number"`
	ChildDone   int64  `json:"childDone,omitzero" lua:"number"`
	ChildFailed int64  `json:"childFailed,omitzero" lua:"number"`
}

// A Unit names one unit of a loop.
type Unit struct {
	Step   string `json:"step"`
	Number int64  `json:"number"`
	Key    string `json:"key"`
	Label  string `json:"label"`
}

// A job is a suspect after so many crashes in a row with no progress, and dead after so many.
const (
	SuspectStreak = 2
	FatalStreak   = 5
)

// Suspect reports whether the job may be what keeps killing its workers.
func (m *Meta) Suspect() bool { return m.Streak >= SuspectStreak }

// A Record is a stored job. Its Meta may be shared, and must not be changed.
type Record struct {
	ID string
	*Meta
	Payload string // headers, a newline, arguments
	Fields  string // its Meta as stored, if it was claimed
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
	_ = json.Unmarshal([]byte(line), &headers) // Template encoded them
	return headers
}

// ErrDamaged means that a record does not decode.
var ErrDamaged = errors.New("the job's record is damaged")

// encode returns the first line of a new job's record.
func (m Meta) encode() string {
	m.joinTenant()
	return string(codec.EncodeOwn(m))
}

// ParseMeta decodes the first line of a record. A job is passed a slot of its limit without being rewritten,
// so the caller says whether that has happened if the record says that it is blocked.
func ParseMeta(text string, passedSlot bool) (*Meta, error) {
	meta := new(Meta)
	if codec.Unmarshal(text, meta) != nil || meta.Kind == "" || meta.Queue == "" || meta.State != "" && !meta.State.Rule().Spelled() {
		return nil, ErrDamaged
	}
	meta.Kind, meta.Version = SplitKind(meta.Kind)
	meta.splitTenant()
	meta.Held = meta.Held && meta.State == Paused // the first release resumes a job and leaves this
	if meta.State == Blocked && passedSlot {
		meta.State, meta.Slot = "", true
	}
	return meta, nil
}

// A LaneName is a kind in a queue.
type LaneName struct{ Queue, Kind string }

// Name leaves the priority out.
func (l *Lane) Name() LaneName { return LaneName{l.Queue, l.Kind} }

// Covers reports whether l, in which an empty name stands for any, includes a lane.
func (l LaneName) Covers(lane LaneName) bool {
	return (l.Queue == "" || l.Queue == lane.Queue) && (l.Kind == "" || l.Kind == lane.Kind)
}

// Compare orders lanes by queue, then kind.
func (l LaneName) Compare(other LaneName) int {
	return cmp.Or(cmp.Compare(l.Queue, other.Queue), cmp.Compare(l.Kind, other.Kind))
}
