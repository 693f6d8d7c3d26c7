package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/redis/go-redis/v9"
)

// Rules are the part of a Kind that scripts apply.
type Rules struct {
	Limit   int        `json:"limit,omitzero"`
	Discard bool       `json:"discard,omitzero"`
	Strict  bool       `json:"strict,omitzero"`
	Rate    int        `json:"rate,omitzero"`
	Per     Millis     `json:"per,omitzero"`
	Finally *Finaliser `json:"finally,omitzero"`
}

// A Finaliser is the Meta of the job that another's end enqueues.
type Finaliser struct {
	Lane
	Keep   Millis   `json:"keep,omitzero"`
	Secret []string `json:"secret,omitempty"`
}

// A Kind is a kind's definition as data, so that programs without its Go type enqueue by its rules.
type Kind struct {
	Lane
	Rules
	Keep       Millis   `json:"keep,omitzero"`
	Fields     []string `json:"fields,omitempty"`   // nil unless the arguments are a struct
	Nullable   []string `json:"nullable,omitempty"` // fields in which zero differs from absent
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
		share := max(k.Rate/n, 1)
		k.Per = max(k.Per, (k.Per*Millis(share*n)+Millis(k.Rate)-1)/Millis(k.Rate))
		k.Rate = share
	}
	return k
}

var publishScript = link("publish")

// Publish stores definitions. Unless replace is set, it leaves those that are there.
func (p *Partition) Publish(ctx context.Context, kinds []*Kind, replace bool) error {
	args := []any{replace}
	for _, k := range kinds {
		args = append(args, k.Kind, encode(k.shareOf(len(p.store.Partitions))))
	}
	return p.run(ctx, publishScript, args...).Err()
}

// ErrUnknownKind means that no worker has published a kind.
var ErrUnknownKind = errors.New("no worker has published this kind: start one that handles it")

// Kind reads a published definition.
func (s *Store) Kind(ctx context.Context, name string) (*Kind, error) {
	text, err := s.Redis.HGet(ctx, s.Route("").key("kinds"), name).Result()
	if errors.Is(err, redis.Nil) {
		return nil, fmt.Errorf("kind %q: %w", name, ErrUnknownKind)
	}
	kinds, err := decodeEach[*Kind]([]string{text}, err)
	return kinds[0], err
}

// Kinds reads every published definition.
func (s *Store) Kinds(ctx context.Context) ([]*Kind, error) {
	return decodeEach[*Kind](s.Redis.HVals(ctx, s.Route("").key("kinds")).Result())
}
