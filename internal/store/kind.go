package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
)

// Rules are the part of a Kind that scripts apply.
type Rules struct {
	Limit     Count      `json:"limit,omitzero"`
	Discard   bool       `json:"discard,omitzero"`
	Strict    bool       `json:"strict,omitzero"`
	Rate      Count      `json:"rate,omitzero"`
	Per       Millis     `json:"per,omitzero"`
	Finally   *Finaliser `json:"finally,omitzero"`
	NoRestart bool       `json:"noRestart,omitzero"`
}

// A Count is a limit that Lua's 14 digits can hold.
type Count int

// NoLimit is more jobs than any Redis holds.
const NoLimit Count = math.MaxInt32

// UnmarshalJSON also takes what Lua made of a larger number that the first release stored, such as 9.2e+18.
func (c *Count) UnmarshalJSON(text []byte) error {
	n, err := strconv.ParseFloat(string(text), 64)
	*c = Count(min(n, float64(NoLimit)))
	return err
}

// A Finaliser is the Meta of the job that another's end enqueues.
type Finaliser struct {
	Lane
	Keep   Millis   `json:"keep,omitzero"`
	Secret []string `json:"secret,omitempty"`
}

// A Shape is what a program without the Go type must know of a kind's arguments.
type Shape struct {
	Fields   []string    `json:"fields,omitempty"` // nil unless the arguments are a struct
	Needs    codec.Needs `json:"needs,omitempty"`
	Nullable []string    `json:"nullable,omitempty"` // where zero differs from absent
	Retired  []string    `json:"retired,omitempty"`
}

// A Kind is a kind's definition as data, so that programs without its Go type enqueue by its rules.
type Kind struct {
	Lane
	Rules
	Shape
	Version    int      `json:"-"`               // 0 is the first too
	Latest     int      `json:"latest,omitzero"` // the version that its worker enqueues
	Keep       Millis   `json:"keep,omitzero"`
	Secret     []string `json:"secret,omitempty"`
	LimitBy    []string `json:"limitBy,omitempty"`
	Group      string   `json:"group,omitzero"`
	RateBy     []string `json:"rateBy,omitempty"`
	Unique     bool     `json:"unique,omitzero"`
	UniqueBy   []string `json:"uniqueBy,omitempty"`
	UntilStart bool     `json:"untilStart,omitzero"`
}

const (
	// MaxName bounds the names of kinds, queues, tags and steps.
	MaxName = 200
	// MaxPriority keeps a job's score within what Lua's numbers hold exactly.
	MaxPriority = 99
)

// CheckName refuses a name that cannot be part of a key. The error starts with what.
func CheckName(what, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%s is empty", what)
	case len(name) > MaxName:
		return fmt.Errorf("%s is %d bytes long, and the limit is %d", what, len(name), MaxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%s %q has a control character or invalid UTF-8", what, name)
	}
	return nil
}

// Check refuses a lane that cannot be stored.
func (l Lane) Check() error {
	if l.Priority < -MaxPriority || l.Priority > MaxPriority {
		return fmt.Errorf("priority is %d: it must be from %d to %d", l.Priority, -MaxPriority, MaxPriority)
	}
	return errors.Join(CheckName("kind", l.Kind), CheckName("queue", l.Queue))
}

// CheckFields refuses names that are not fields of the kind's arguments.
func (k *Kind) CheckFields(names []string) error {
	for _, name := range names {
		if !slices.Contains(k.Fields, name) {
			return fmt.Errorf("the arguments have no field %q: their fields are %q", name, k.Fields)
		}
	}
	return nil
}

// HasKeys reports whether the kind's jobs have limit, rate or unique keys.
func (k *Kind) HasKeys() bool { return k.Limit > 0 || k.Rate > 0 || k.Unique }

// KeyFields returns the fields that those keys are made of.
func (k *Kind) KeyFields() []string { return slices.Concat(k.LimitBy, k.RateBy, k.UniqueBy) }

// rateIsSplit reports whether jobs with one rate key can lie in several partitions, because a limit
// or unique key that the rate key does not determine decides where they go.
func (k *Kind) rateIsSplit() bool {
	if k.Limit == 0 {
		return k.Unique
	}
	return slices.ContainsFunc(k.LimitBy, func(field string) bool { return !slices.Contains(k.RateBy, field) })
}

// shareOf returns the kind as one of n partitions applies it.
func (k Kind) shareOf(n int) Kind {
	if k.Rate > 0 && k.rateIsSplit() {
		if int(k.Rate) < n {
			k.Per = (k.Per*Millis(n) + Millis(k.Rate) - 1) / Millis(k.Rate)
		}
		k.Rate = max(k.Rate/Count(n), 1)
	}
	return k
}

var publishScript = link("publish")

// Publish stores definitions. Unless replace is set, it leaves those that are there.
func (p *Partition) Publish(ctx context.Context, kinds []*Kind, replace bool) error {
	args := []any{replace}
	for _, k := range kinds {
		share := k.shareOf(len(p.store.Partitions))
		share.Kind = StoredKind(k.Kind, k.Version)
		if k.Version < k.Latest { // what was secret in that version stays so, though its field is gone
			secret, err := p.publishedSecret(ctx, share.Kind)
			if err != nil {
				return err
			}
			share.Secret = union(secret, k.Secret)
		}
		args = append(args, share.Kind, encode(share))
	}
	return p.run(ctx, publishScript, args...).Err()
}

func (p *Partition) publishedSecret(ctx context.Context, stored string) ([]string, error) {
	text, err := p.store.Redis.HGet(ctx, p.key("kinds"), stored).Bytes()
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, err
	}
	var k Kind
	_ = json.Unmarshal(text, &k) // one that is missing or damaged has none
	return k.Secret, nil
}

// ErrUnknownKind means that no worker has published a kind.
var ErrUnknownKind = errors.New("no worker has published this kind: start one that handles it")

// Kind reads the published definition of a kind's latest version, as the last worker to start has it.
func (s *Store) Kind(ctx context.Context, name string) (*Kind, error) {
	if err := CheckName("kind", name); err != nil {
		return nil, err
	}
	p := s.Route("")
	k, err := p.kind(ctx, name)
	if err != nil || k.Latest <= 1 {
		return k, err
	}
	return p.kind(ctx, StoredKind(name, k.Latest))
}

// KindOfTask reads the definition for a recurring task. Version 0 is that of a task which was stored before
// any worker had published its kind, and means the first version that one did.
func (s *Store) KindOfTask(ctx context.Context, name string, version int) (_ *Kind, err error) {
	p := s.home()
	if version == 0 {
		version, err = s.Redis.HGet(ctx, p.key("kinds:first"), name).Int()
	}
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, err
	}
	return p.kind(ctx, StoredKind(name, version))
}

func (p *Partition) kind(ctx context.Context, stored string) (*Kind, error) {
	text, err := p.store.Redis.HGet(ctx, p.key("kinds"), stored).Result()
	if errors.Is(err, redis.Nil) {
		name, _ := SplitKind(stored)
		return nil, fmt.Errorf("kind %q: %w", name, ErrUnknownKind)
	}
	kinds, err := decodeKinds([]string{text}, err)
	if err != nil {
		return nil, err
	}
	return kinds[0], nil
}

func decodeKinds(texts []string, err error) ([]*Kind, error) {
	values, err := decodeEach[Kind](texts, err)
	kinds := make([]*Kind, len(values))
	for i := range values {
		kinds[i] = &values[i]
		kinds[i].Kind, kinds[i].Version = SplitKind(kinds[i].Kind)
	}
	return kinds, err
}

// Kinds reads the latest version of every published definition.
func (s *Store) Kinds(ctx context.Context) ([]*Kind, error) {
	catalog, err := s.Catalog(ctx)
	return slices.Collect(maps.Values(catalog.Kinds)), err
}
