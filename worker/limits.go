package worker

import (
	"errors"
	"time"

	"github.com/baton/baton/internal/job"
)

// LimitPer lets at most n jobs run at once, across the fleet, for each value of the argument fields.
// With no fields it limits the whole kind. Others wait their turn without taking a worker's slot. An n of
// math.MaxInt means no limit.
//
// A job that has made progress keeps its place until it ends, through deploys, crashes, pauses and
// retries. Any other gives it up while it is paused or waits to retry, unless [StrictOrder] is set.
func LimitPer(n int, fields ...string) KindOption {
	return kindOption(func(d *definition) error {
		d.data.Limit, d.data.LimitBy = job.Count(min(n, int(job.NoLimit))), fields
		return positive("LimitPer", n)
	})
}

// LimitGroup shares the keys of [LimitPer] with every kind in the group, whatever its queue.
func LimitGroup(name string) KindOption {
	return kindOption(func(d *definition) error {
		d.data.Group = name
		return job.CheckName("LimitGroup", name)
	})
}

// DiscardOnConflict drops a job that would have to wait for [LimitPer]. Its enqueue returns a
// [DuplicateError]; a scheduled job is judged when it comes due, and cancelled.
func DiscardOnConflict() KindOption {
	return kindOption(func(d *definition) error {
		d.data.Discard = true
		return nil
	})
}

// StrictOrder makes a job keep its place under [LimitPer] until it ends, even with no progress made,
// so that no later job overtakes one that is retrying.
func StrictOrder() KindOption {
	return kindOption(func(d *definition) error {
		d.data.Strict = true
		return nil
	})
}

// ReleaseLimitWhileWaiting makes a job give up its place under [LimitPer] while it waits for a signal or sleeps.
// Others with its key then run meanwhile, and it waits for the next free place before it carries on.
func ReleaseLimitWhileWaiting() KindOption {
	return kindOption(func(d *definition) error {
		d.data.FreesLimit = true
		return nil
	})
}

// RatePer lets at most n runs start in any period, across the fleet, for each value of the argument
// fields. With no fields it limits the whole kind. Waiting spends no attempt and takes no worker's slot.
// An n of math.MaxInt means no limit.
func RatePer(n int, period time.Duration, fields ...string) KindOption {
	return kindOption(func(d *definition) error {
		d.data.Rate, d.data.Per, d.data.RateBy = job.Count(n), job.MillisIn(period), fields
		if d.data.Rate >= job.NoLimit {
			d.data.Rate = 0 // so that no start is logged
		}
		return errors.Join(positive("RatePer", n), positive("the period of RatePer", period))
	})
}

// Until says how long a job is unique.
type Until int

const (
	// UntilEnded holds the key until the job completes, dies, or is cancelled or deleted.
	UntilEnded Until = iota
	// UntilStarted frees the key when the job first starts, so that one more can queue behind it.
	UntilStarted
)

// Unique makes an enqueue a [DuplicateError] while another job has the same values in the argument
// fields or, with no fields, the same arguments. Under [LimitPer] it must have the same limit key too.
func Unique(until Until, fields ...string) KindOption {
	return kindOption(func(d *definition) error {
		d.data.Unique, d.data.UniqueBy, d.data.UntilStart = true, fields, until == UntilStarted
		if until != UntilEnded && until != UntilStarted {
			return errors.New("the option Unique needs UntilEnded or UntilStarted")
		}
		return nil
	})
}

// UniqueKey judges a job of a [Unique] or [Debounce] kind by this key instead of its arguments.
func UniqueKey(key string) EnqueueOption {
	return enqueueOption(func(e *job.EnqueueOptions) { e.UniqueKey = key })
}
