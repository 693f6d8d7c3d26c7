package worker

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/baton/baton/internal/store"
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
// even if it dies of crashes or is cancelled while no handler is running.
func Finally[A any](finaliser *Kind[Ended[A]]) KindOption {
	return kindOption(func(d *definition) error {
		if t := reflect.TypeFor[A](); t != d.argsType {
			return fmt.Errorf("the finaliser %q takes Ended[%v], and this kind's arguments are %v", finaliser.Name(), t, d.argsType)
		}
		if finaliser.data.Unique || finaliser.data.Discard {
			return fmt.Errorf("the finaliser %q must always run, so it cannot be Unique or DiscardOnConflict", finaliser.Name())
		}
		d.data.Finally = &store.Finaliser{Lane: finaliser.data.Lane, Keep: finaliser.data.Keep}
		return nil
	})
}
