package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/baton/baton/internal/job"
)

// Ended is how a job with arguments of type A ended. It is the argument of that job's finaliser.
type Ended[A any] struct {
	ID     string          `json:"id"`
	State  State           `json:"state"` // Completed, Dead or Cancelled
	Error  string          `json:"error"`
	Args   A               `json:"args"`
	Result json.RawMessage `json:"result"` // null unless the job set one
}

// Finally names a kind of which one job is enqueued, exactly once, each time a job of this kind ends,
// even if it dies of crashes or is cancelled while no handler is running. The finaliser takes on this
// kind's [Version] and [Retired] options, so define both kinds before a worker runs either.
func Finally[A any](finaliser *Kind[Ended[A]]) KindOption {
	return kindOption(func(d *definition) error {
		switch t := reflect.TypeFor[A](); {
		case t != d.argsType:
			return fmt.Errorf("the finaliser %q takes Ended[%v], and this kind's arguments are %v", finaliser.Name(), t, d.argsType)
		case finaliser.data.Unique || finaliser.data.Discard || finaliser.data.Quiet > 0:
			return fmt.Errorf("the finaliser %q must always run, so it cannot have Unique, Debounce or DiscardOnConflict", finaliser.Name())
		case finaliser.Name() == d.data.Kind:
			return errors.New("a kind cannot be its own finaliser")
		}
		d.attachFinaliser = func() error {
			for _, k := range d.kinds() {
				k.Finally = &job.Finaliser{Lane: finaliser.data.Lane, Keep: finaliser.data.Keep, Secret: k.Secret}
				k.Finally.Kind = job.StoredKind(finaliser.Name(), k.Version)
			}
			return finaliser.follow(d)
		}
		return nil
	})
}

// follow makes a finaliser read the arguments of an ended job as that job's own handler would.
func (k *Kind[A]) follow(ended *definition) error {
	other := k.finalises
	shared := other != nil && other.data.Kind != ended.data.Kind
	k.finalises = ended
	if shared && len(ended.changes)+len(other.changes) > 0 || other == nil && len(k.changes) > 0 {
		return fmt.Errorf("the finaliser %q takes on the versions of one kind, so it can have none of its own and cannot be shared", k.Name())
	}
	if len(ended.changes)+len(ended.retired) == 0 {
		return nil
	}
	for _, name := range ended.retired {
		k.retired = append(k.retired, "args."+name)
	}
	k.changes = nil
	for i, c := range ended.changes {
		k.changes = append(k.changes, c.ofEnded(ended.leadsOn(i), k.argsType, k.data.Shape))
	}
	return k.prepare()
}

// ofEnded returns the same change, for arguments that are inside an [Ended].
func (c change) ofEnded(leadsOn bool, final reflect.Type, shape job.Shape) change {
	upgrade := func(text string) (string, error) {
		var ended Ended[json.RawMessage]
		if err := json.Unmarshal([]byte(text), &ended); err != nil {
			return "", err
		}
		args, err := c.upgrade(string(ended.Args))
		if err != nil {
			return "", err
		}
		ended.Args = json.RawMessage(args)
		upgraded, err := json.Marshal(ended)
		return string(upgraded), err
	}
	wrapped := change{version: c.version, from: reflect.TypeFor[Ended[json.RawMessage]](), to: final}
	if leadsOn {
		wrapped.to = wrapped.from
	}
	wrapped.prepare = func([]string) (job.Shape, upgrader, error) { return shape, upgrade, nil }
	return wrapped
}
