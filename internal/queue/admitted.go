package queue

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// longestTransaction is how long a job's ID is pending while its outbox is empty.
const longestTransaction = 5 * time.Minute

type admittedRequest struct{ LongestTransaction job.Millis }

var admittedScript = script.New[admittedRequest, script.None](Lua, "admitted.lua")

// OutboxIsEmpty notes that every job which was committed to the outbox by now has been admitted.
func (s *Store) OutboxIsEmpty(ctx context.Context) error {
	var errs []error
	for _, p := range s.All() {
		_, err := admittedScript.Run(ctx, p, admittedRequest{job.MillisIn(longestTransaction)})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
