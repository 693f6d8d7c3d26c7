package worker

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/job"
)

// DefaultQueue is where jobs go unless [Queue] says otherwise.
const DefaultQueue = "default"

// A Kind is a named type of job with arguments of type A. It is safe for concurrent use.
type Kind[A any] struct {
	*definition
	args *codec.Args[A]
}

// A definition is a Kind without its type.
type definition struct {
	data     job.Kind
	older    []*job.Kind // by version
	policy   engine.Policy
	argsType reflect.Type
	changes  []change
	retired  []string
	usual    *job.Template // for an enqueue with no options

	attachFinaliser func() error // once every option is known; may be nil
	finalises       *definition  // the last kind that named this one in Finally
}

// Define declares a kind. The name is what ties stored jobs to code, so it must outlive refactorings.
//
// Arguments are stored as JSON, and options name their fields as JSON does. A handler gets exactly what was
// enqueued: a type of which JSON would lose a part is refused here, and such a value at enqueue. If A has a
// method Validate() error, it is called at enqueue and again before the handler. To change A while jobs
// exist, see [Version] and [Retired].
//
// Define panics on an invalid definition, so that one in a package variable fails at start-up.
func Define[A any](name string, options ...KindOption) *Kind[A] {
	d := &definition{policy: engine.Policy{MaxAttempts: 25, Backoff: engine.DefaultBackoff}, argsType: reflect.TypeFor[A]()}
	d.data.Lane = job.Lane{Kind: name, Queue: DefaultQueue}
	var errs []error
	for _, option := range options {
		errs = append(errs, option.define(d))
	}
	k := &Kind[A]{definition: d}
	if err := errors.Join(append(errs, k.prepare())...); err != nil {
		panic(fmt.Errorf("worker.Define(%q): %w", name, err))
	}
	return k
}

// prepare works out all that follows from the options.
func (k *Kind[A]) prepare() (err error) {
	k.args, err = codec.NewArgs[A](k.retired...)
	if err != nil {
		return err
	}
	k.data.Shape = shapeOf(k.args, k.retired)
	if err := k.prepareVersions(); err != nil {
		return err
	}
	if err := k.check(); err != nil {
		return err
	}
	if k.attachFinaliser != nil {
		if err := k.attachFinaliser(); err != nil {
			return err
		}
	}
	k.usual, err = k.data.Template(job.EnqueueOptions{})
	return err
}

// Name returns the name that the kind was defined with.
func (k *Kind[A]) Name() string { return k.data.Kind }

func (d *definition) check() error {
	k := &d.data
	switch {
	case k.Limit == 0 && (k.Group != "" || k.Discard || k.Strict || k.FreesLimit):
		return errors.New("LimitGroup, DiscardOnConflict, StrictOrder and ReleaseLimitWhileWaiting need LimitPer")
	case k.Strict && k.FreesLimit:
		return errors.New("StrictOrder keeps the place that ReleaseLimitWhileWaiting gives up: choose one")
	case k.Quiet > 0 && (k.Unique || k.Discard):
		return errors.New("a kind with Debounce runs for its latest enqueue, which Unique and DiscardOnConflict would drop: choose one")
	}
	if err := d.checkTenant(); err != nil {
		return err
	}
	// A field that is gone from the type is still in stored jobs, and may be secret there.
	secret := slices.DeleteFunc(slices.Clone(k.Secret), func(name string) bool {
		return slices.Contains(d.retired, name) || slices.ContainsFunc(d.older, func(k *job.Kind) bool { return slices.Contains(k.Fields, name) })
	})
	return k.CheckFields(append(k.KeyFields(), secret...))
}

func shapeOf[A any](args *codec.Args[A], retired []string) job.Shape {
	return job.Shape{Fields: args.Fields(), Outline: args.Outline(), Nullable: args.Nullable(), Retired: retired}
}

func (k *Kind[A]) encode(args *A) ([]byte, error) {
	if err := k.args.Validate(args); err != nil {
		return nil, fmt.Errorf("the arguments are not valid: %w", err)
	}
	return k.args.Encode(args)
}

func (k *Kind[A]) decode(text string, into *A) error {
	if err := k.args.Decode(text, into); err != nil {
		return fmt.Errorf("decoding the arguments: %w", err)
	}
	if err := k.args.Validate(into); err != nil {
		return fmt.Errorf("the arguments are not valid: %w", err)
	}
	return nil
}
