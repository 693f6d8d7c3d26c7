package job

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/baton/baton/internal/codec"
)

// Rules are the part of a Kind that scripts apply.
type Rules struct {
	Limit     Count      `json:"limit,omitzero" lua:"number"`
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
	Fields   []string      `json:"fields,omitempty"`   // nil unless the arguments are a struct
	Outline  codec.Outline `json:"outline,omitempty"`  // nil if the first release published it
	Nullable []string      `json:"nullable,omitempty"` // where zero differs from absent
	Retired  []string      `json:"retired,omitempty"`
}

// A Kind is a kind's definition as data, so that programs without its Go type enqueue by its rules.
type Kind struct {
	Lane
	Rules
	Shape
	Grants
	Version    int      `json:"-"`               // 0 is the first too
	Latest     int      `json:"latest,omitzero"` // the version that its worker enqueues
	Keep       Millis   `json:"keep,omitzero"`
	Secret     []string `json:"secret,omitempty"`
	TenantBy   string   `json:"tenantBy,omitzero"`
	LimitBy    []string `json:"limitBy,omitempty"`
	Group      string   `json:"group,omitzero"`
	RateBy     []string `json:"rateBy,omitempty"`
	Unique     bool     `json:"unique,omitzero"`
	UniqueBy   []string `json:"uniqueBy,omitempty"` // also of a debounce key
	UntilStart bool     `json:"untilStart,omitzero"`
	Quiet      Millis   `json:"quiet,omitzero"` // above zero if it is debounced
	Longest    Millis   `json:"longest,omitzero"`
	FreesLimit bool     `json:"freesLimit,omitzero"` // while a job awaits a signal or sleeps
}

// MaxPriority keeps a job's score within what Lua's numbers hold exactly.
const MaxPriority = 99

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

// HasKeys reports whether the kind's jobs have limit, rate, unique or debounce keys, or a tenant.
func (k *Kind) HasKeys() bool {
	return k.Limit > 0 || k.Rate > 0 || k.Unique || k.Quiet > 0 || k.TenantBy != ""
}

// KeyFields returns the fields that those keys are made of.
func (k *Kind) KeyFields() []string {
	fields := slices.Concat(k.LimitBy, k.RateBy, k.UniqueBy)
	if k.TenantBy != "" {
		fields = append(fields, k.TenantBy)
	}
	return fields
}

// rateIsSplit reports whether jobs with one rate key can lie in several partitions, because a limit
// or unique key that the rate key does not determine decides where they go.
func (k *Kind) rateIsSplit() bool {
	if k.Limit == 0 {
		return k.Unique || k.Quiet > 0
	}
	return slices.ContainsFunc(k.LimitBy, func(field string) bool { return !slices.Contains(k.RateBy, field) })
}

// ShareOf returns the kind as one of n partitions applies it.
func (k Kind) ShareOf(n int) Kind {
	if k.Rate > 0 && k.rateIsSplit() {
		if int(k.Rate) < n {
			k.Per = (k.Per*Millis(n) + Millis(k.Rate) - 1) / Millis(k.Rate)
		}
		k.Rate = max(k.Rate/Count(n), 1)
	}
	return k
}
