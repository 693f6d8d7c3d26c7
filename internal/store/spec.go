package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// MaxArgs bounds a job's encoded arguments, and its result.
	MaxArgs = 1 << 20
	// MaxHeaders bounds a job's encoded headers.
	MaxHeaders = 16 << 10
	// MaxTags bounds a job's tags.
	MaxTags = 16
	// largePayload is the size above which create in states.lua stores a payload apart.
	largePayload = 2048
	// lastYear keeps a due time within Lua's 14 digits.
	lastYear = 2200
)

var errTooFarAhead = errors.New("the job is scheduled more than a lifetime ahead")

// EnqueueOptions are one enqueue's departures from its kind.
type EnqueueOptions struct {
	Queue     string
	Priority  *int
	At        time.Time
	Delay     time.Duration
	Keep      time.Duration
	Headers   map[string]string
	Tags      []string
	UniqueKey string
	Once      string
	OnceFor   time.Duration
	Parent    *Record
}

// A Spec is a job that is ready to be stored. It encodes as JSON, so it can wait elsewhere first.
type Spec struct {
	ID      string `json:"id"` // set by Place
	Route   string `json:"route,omitzero"`
	Meta    string `json:"meta"`
	Payload string `json:"payload"`

	// These are set if scripts need not look inside.
	plain  *Lane
	record string
}

// A Template makes the Specs of one kind with one set of options. It is safe for concurrent use.
type Template struct {
	kind      *Kind
	meta      Meta
	encoded   string
	headers   string
	uniqueKey string
}

// Template checks options against the kind.
func (k *Kind) Template(o EnqueueOptions) (*Template, error) {
	t := &Template{kind: k, uniqueKey: o.UniqueKey}
	m := &t.meta
	m.Lane = Lane{k.Kind, cmp.Or(o.Queue, k.Queue), *cmp.Or(o.Priority, &k.Priority)}
	m.Keep = cmp.Or(MillisIn(o.Keep), k.Keep)
	m.Delay = MillisIn(max(o.Delay, 0))
	if !o.At.IsZero() {
		m.Due = MillisAt(o.At)
	}
	if len(o.Tags) > 0 {
		m.Tags = o.Tags
	}
	if o.Once != "" {
		m.Once, m.OnceFor = digest(k.Kind+"\t"+o.Once), MillisIn(o.OnceFor)
	}
	if k.Limit > 0 || k.Finally != nil {
		m.Rules = &Rules{Limit: k.Limit, Discard: k.Discard, Strict: k.Strict, Finally: k.Finally}
	}
	if parent := o.Parent; parent != nil {
		m.Parent, m.Above = parent.ID, parent.Above
		if parent.Gate != "" {
			m.Above = append(slices.Clone(m.Above), parent.Gate)
		}
	}
	m.UntilStart, m.Secret = k.UntilStart, k.Secret
	if len(o.Headers) > 0 {
		t.headers = string(encode(o.Headers))
	}
	t.encoded = string(encode(m))
	return t, t.check(o)
}

func (t *Template) check(o EnqueueOptions) error {
	switch {
	case len(t.headers) > MaxHeaders:
		return fmt.Errorf("the headers are %d bytes, and the limit is %d", len(t.headers), MaxHeaders)
	case len(o.Tags) > MaxTags:
		return fmt.Errorf("there are %d tags, and the limit is %d", len(o.Tags), MaxTags)
	case o.Keep < 0:
		return fmt.Errorf("the time to keep the job is negative: %v", o.Keep)
	case o.Once != "" && o.OnceFor <= 0:
		return errors.New("an idempotency key needs a time to be remembered for")
	case o.UniqueKey != "" && !t.kind.Unique:
		return errors.New("a unique key was given, but the kind is not unique")
	case o.At.Year() > lastYear || o.Delay > 100*365*24*time.Hour:
		return errTooFarAhead
	}
	for _, tag := range o.Tags {
		if err := CheckName("tag", tag); err != nil {
			return err
		}
	}
	return t.meta.Check()
}

// Spec makes a job from encoded arguments.
func (t *Template) Spec(args []byte) (Spec, error) {
	if len(args) > MaxArgs {
		return Spec{}, fmt.Errorf("the arguments are %d bytes, and the limit is 1 MiB: put the data in a store and pass its name", len(args))
	}
	k := t.kind
	record := t.encoded + "\n" + t.headers + "\n" + string(args)
	spec := Spec{Route: t.meta.Once, Meta: t.encoded, Payload: record[len(t.encoded)+1:]}
	if k.Limit == 0 && k.Rate == 0 && !k.Unique {
		if t.meta.Plain() && t.meta.Due == 0 && t.meta.Delay == 0 && len(spec.Payload) <= largePayload {
			spec.plain, spec.record = &t.meta.Lane, record
		}
		return spec, nil
	}
	parsed, err := parseArguments(args)
	if err != nil {
		return Spec{}, err
	}
	m := t.meta
	m.Gate, m.Rate = k.gates(parsed)
	if k.Unique {
		m.Unique = k.uniqueKey(m.Gate, t.uniqueKey, parsed)
	}
	if slices.Contains(m.Above, m.Gate) {
		return Spec{}, fmt.Errorf("the child would wait for ever for the limit key %q, which its parent holds: give it another limit", m.Gate)
	}
	spec.Route, spec.Meta = cmp.Or(m.Gate, m.Unique, m.Rate), string(encode(m))
	return spec, nil
}

// SpecFromJSON makes a job from arguments that a person wrote, refusing fields that the kind lacks.
func (k *Kind) SpecFromJSON(args []byte, o EnqueueOptions) (Spec, error) {
	if err := json.Unmarshal(args, new(json.RawMessage)); err != nil {
		return Spec{}, fmt.Errorf("the arguments are not JSON: %w", err)
	}
	if k.Fields != nil {
		var object map[string]json.RawMessage
		if json.Unmarshal(args, &object) != nil {
			return Spec{}, fmt.Errorf("the arguments must be an object with the fields %q", k.Fields)
		}
		if err := k.CheckFields(slices.Sorted(maps.Keys(object))); err != nil {
			return Spec{}, err
		}
	}
	t, err := k.Template(o)
	if err != nil {
		return Spec{}, err
	}
	return t.Spec(args)
}

// Place gives a job its partition and ID, unless it has them.
func (s *Store) Place(spec *Spec) {
	if spec.ID == "" {
		spec.ID = s.Route(spec.Route).NewID()
	}
}
