package tasks

import (
	"context"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// Due is tasks lent to one worker for a moment. All times are Redis's.
type Due struct {
	Tasks   []Task
	Now     time.Time
	Watched time.Time // since when workers have been asking without a break
	Soonest time.Time // when to ask again; zero if no task is waiting
}

type dueReply struct {
	Now, Watched, Soonest job.Millis
	Tasks                 []storedTask
}

var dueScript = script.New[script.None, dueReply](Lua, "due.lua")

// Due borrows some of the tasks that are due. Schedulers call it at least once a second.
func (s Store) Due(ctx context.Context) (Due, error) {
	reply, err := dueScript.Run(ctx, s.home, script.None{})
	if err != nil {
		return Due{}, err
	}
	tasks, err := decode(reply.Tasks)
	return Due{tasks, reply.Now.Time(), reply.Watched.Time(), reply.Soonest.Time()}, err
}
