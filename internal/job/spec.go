package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/internal/codec"
)

const (
	// MaxArgs bounds a job's encoded arguments, and its result.
	MaxArgs = 1 << 20
	// maxHeaders bounds a job's encoded headers.
	maxHeaders = 16 << 10
	// maxTags bounds a job's tags.
	maxTags = 16
)

// CheckDue refuses a time past the year 2200, so that it stays within Lua's 14 digits.
func CheckDue(at time.Time) error {
	if at.Unix() > 7_289_654_399 {
		return errTooFarAhead
	}
	return nil
}

var errTooFarAhead = errors.New("the job is scheduled more than a lifetime ahead")

// EnqueueOptions are one enqueue's departures from its kind.
type EnqueueOptions struct {
	Queue     string
	Priority  *int
	Weight    *int
	At        time.Time
	Delay     time.Duration
	Keep      time.Duration
	Headers   map[string]string
	Tags      []string
	UniqueKey string
	Once      string
	OnceFor   time.Duration
	Parent    *Parent
	Outside   bool // the job comes from the dashboard's form or the API
}

// A Spec is a job that is ready to be stored.
type Spec struct {
	ID      string // set once it has a partition
	Route   string // the key that chooses that, if any
	Meta    string
	Payload string

	// These are set if the job is plain.
	Plain  *Lane
	Record string
}

// A Template makes the Specs of one kind with one set of options. It is safe for concurrent use.
type Template struct {
	kind      *Kind
	meta      Meta
	encoded   string
	headers   string
	uniqueKey string
	parent    *Parent // may be nil
}

// Template checks options against the kind.
func (k *Kind) Template(o EnqueueOptions) (*Template, error) {
	t := &Template{kind: k, uniqueKey: o.UniqueKey, parent: o.Parent}
	m := &t.meta
	m.Lane = Lane{k.Kind, cmp.Or(o.Queue, k.Queue), *cmp.Or(o.Priority, &k.Priority)}
	m.Keep = cmp.Or(MillisIn(o.Keep), k.Keep)
	m.Brief, m.Outside = k.briefKeep(), o.Outside
	m.Delay = MillisIn(max(o.Delay, 0))
	if k.Quiet > 0 {
		m.Delay, m.Longest = k.Quiet, k.Longest
	}
	if o.At.After(time.Unix(0, 0)) {
		m.Due = MillisAt(o.At)
	}
	if len(o.Tags) > 0 {
		m.Tags = o.Tags
	}
	if o.Weight != nil {
		m.Weight = *o.Weight
	}
	if o.Once != "" {
		m.Once, m.OnceFor = Digest(k.Kind+"\t"+o.Once), MillisIn(o.OnceFor)
	}
	if k.Limit > 0 || k.Finally != nil {
		m.Rules = &Rules{Limit: k.Limit, Discard: k.Discard, Strict: k.Strict, Finally: k.Finally}
	}
	m.UntilStart, m.Secret, m.NoRestart = k.UntilStart, k.Secret, k.NoRestart
	if len(o.Headers) > 0 {
		t.headers = string(codec.EncodeOwn(o.Headers))
	}
	if err := t.check(o); err != nil {
		return nil, err
	}
	if o.Parent != nil {
		t.inherit(o.Parent, o.Headers)
	}
	m.Kind = StoredKind(k.Kind, k.Version)
	t.encoded = m.encode()
	return t, nil
}

// Union keeps the order, and is nil if it is empty.
func Union[T comparable](lists ...[]T) (all []T) {
	for _, item := range slices.Concat(lists...) {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

func (t *Template) check(o EnqueueOptions) error {
	switch {
	case len(t.headers) > maxHeaders:
		return fmt.Errorf("the headers are %d bytes, and the limit is %d", len(t.headers), maxHeaders)
	case len(o.Tags) > maxTags:
		return fmt.Errorf("there are %d tags, and the limit is %d", len(o.Tags), maxTags)
	case o.Keep < 0:
		return fmt.Errorf("the time to keep the job is negative: %v", o.Keep)
	case o.Once != "" && o.OnceFor <= 0:
		return errors.New("an idempotency key needs a time to be remembered for")
	case o.UniqueKey != "" && !t.kind.Unique && t.kind.Quiet == 0:
		return errors.New("a unique key was given, but the kind is not unique or debounced")
	case t.kind.Quiet > 0 && (o.Delay != 0 || !o.At.IsZero()):
		return errors.New("a time was given, but the kind is debounced, which decides when its jobs start")
	case CheckDue(o.At) != nil || max(o.Delay, t.kind.Quiet.Duration()) > 100*365*24*time.Hour:
		return errTooFarAhead
	}
	for name, value := range o.Headers {
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return fmt.Errorf("the header %.200q is not valid UTF-8: encode it, for example as base64", name)
		}
	}
	for _, tag := range o.Tags {
		if err := CheckName("tag", tag); err != nil {
			return err
		}
	}
	return errors.Join(t.meta.Check(), checkTenancy(t.kind, o))
}

// Spec makes a job from encoded arguments.
func (t *Template) Spec(args []byte) (Spec, error) {
	if len(args) > MaxArgs {
		return Spec{}, fmt.Errorf("the arguments are %d bytes, and the limit is 1 MiB: put the data in a store and pass its name", len(args))
	}
	k := t.kind
	record := t.encoded + "\n" + t.headers + "\n" + string(args)
	spec := Spec{Route: t.meta.Once, Meta: t.encoded, Payload: record[len(t.encoded)+1:]}
	if t.meta.startsPlain(k, spec.Payload) {
		spec.Plain, spec.Record = &t.meta.Lane, record
	}
	if !k.HasKeys() {
		return spec, nil
	}
	parsed, err := parseArguments(args)
	if err != nil {
		return Spec{}, err
	}
	m := t.meta
	if k.TenantBy != "" {
		tenant, err := k.tenantOf(parsed)
		if err != nil {
			return Spec{}, tenantError{err}
		}
		m.setTenant(tenant, t.parent)
	}
	m.Gate, m.Rate = k.gates(parsed)
	if k.Unique {
		m.Unique = k.uniqueKey(m.Gate, t.uniqueKey, parsed)
	}
	if k.Quiet > 0 {
		m.Debounce = k.debounceKey(&m, t.uniqueKey, parsed)
	}
	if m.Above != nil && k.Limit < NoLimit && slices.Contains(m.Above, Digest(m.Gate)) {
		return Spec{}, fmt.Errorf("the child would wait for ever for the limit key %q, which its parent holds: give it another limit", m.Gate)
	}
	if slices.Contains(m.Above, m.Debounce) {
		return Spec{}, errors.New("the child would wait for ever for its debounce key, which its parent or an earlier ancestor holds: " +
			"give it other arguments, or enqueue it rather than start it as a child")
	}
	spec.Route, spec.Meta = cmp.Or(m.Gate, m.Unique, m.Debounce, m.Rate, m.Once), m.encode()
	return spec, nil
}

// SpecFromJSON makes a job from arguments that a person wrote, and that [Kind.CheckJSON] has passed.
func (k *Kind) SpecFromJSON(args []byte, o EnqueueOptions) (Spec, error) {
	t, err := k.Template(o)
	if err != nil {
		return Spec{}, err
	}
	return t.Spec(args)
}
