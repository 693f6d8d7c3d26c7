package worker

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/store"
)

// DefaultQueue is where jobs go unless [Queue] says otherwise.
const DefaultQueue = "default"

// A Kind is a named type of job with arguments of type A. It is safe for concurrent use.
type Kind[A any] struct{ *definition }

// A definition is a Kind without its type.
type definition struct {
	data        store.Kind
	maxAttempts int
	backoff     func(attempt int) time.Duration
	timeout     time.Duration
	yieldAfter  time.Duration
	argsType    reflect.Type
	usual       *store.Template // for an enqueue with no options
}

// Define declares a kind. Arguments are stored as JSON, and options name their fields as JSON does.
// The name is what ties stored jobs to code, so it must outlive refactorings.
//
// Define panics on an invalid definition, so that one in a package variable fails at start-up.
func Define[A any](name string, options ...KindOption) *Kind[A] {
	d := &definition{maxAttempts: 25, backoff: ExponentialBackoff(time.Second, time.Hour), argsType: reflect.TypeFor[A]()}
	d.data.Lane = store.Lane{Kind: name, Queue: DefaultQueue}
	d.data.Fields = jsonFields(d.argsType)
	var errs []error
	for _, option := range options {
		errs = append(errs, option.define(d))
	}
	if d.data.Finally != nil {
		d.data.Finally.Secret = d.data.Secret
	}
	var err error
	d.usual, err = d.data.Template(store.EnqueueOptions{})
	if err := errors.Join(append(errs, err, d.check())...); err != nil {
		panic(fmt.Errorf("worker.Define(%q): %w", name, err))
	}
	return &Kind[A]{d}
}

// Name returns the name that the kind was defined with.
func (k *Kind[A]) Name() string { return k.data.Kind }

func (d *definition) check() error {
	k := &d.data
	switch {
	case k.Limit == 0 && (k.Group != "" || k.Discard || k.Strict):
		return errors.New("LimitGroup, DiscardOnConflict and StrictOrder need LimitPer")
	case k.Finally != nil && k.Finally.Kind == k.Kind:
		return errors.New("a kind cannot be its own finaliser")
	}
	return k.CheckFields(slices.Concat(k.LimitBy, k.RateBy, k.UniqueBy, k.Secret))
}

// jsonFields lists the names that JSON gives a struct's fields. For any other type it returns nil.
func jsonFields(t reflect.Type) []string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || codec.DecodesItself(t) {
		return nil
	}
	var names []string
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-":
		case field.Anonymous && name == "" && field.Type != reflect.PointerTo(t) && jsonFields(field.Type) != nil:
			names = append(names, jsonFields(field.Type)...)
		case !field.IsExported():
		case name == "":
			names = append(names, field.Name)
		default:
			names = append(names, name)
		}
	}
	return names
}
