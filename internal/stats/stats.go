package stats

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

const day = 24 * time.Hour

// MaxWindow is how far back statistics reach.
const MaxWindow = 31 * day

// A resolution is one length of period that statistics are kept in, with a hash for each period.
type resolution struct{ step, keep time.Duration }

var resolutions = []resolution{{time.Minute, day}, {10 * time.Minute, day}, {time.Hour, MaxWindow}, {day, MaxWindow}}

func (s Store) periodKey(step time.Duration, at time.Time) string {
	return s.home.Key(fmt.Sprintf("stats:%d:%d", step.Milliseconds(), at.UnixMilli()/step.Milliseconds()))
}

func fieldOf(l job.LaneName) string { return l.Queue + "\t" + l.Kind }

func laneOfField(field string) job.LaneName {
	queue, kind, _ := strings.Cut(field, "\t")
	return job.LaneName{Queue: queue, Kind: kind}
}

func (s Store) clock(ctx context.Context, window time.Duration) (time.Time, error) {
	if window <= 0 || window > MaxWindow {
		return time.Time{}, fmt.Errorf("statistics over %v: the time must be above zero and at most 31 days", window)
	}
	return s.home.Now(ctx)
}

// Totals are each lane's tally over one stretch of time.
type Totals struct {
	From, To time.Time // To is now, on Redis's clock
	Lanes    map[job.LaneName]*Tally
}

// Totals adds up the last window. Its start is rounded down: to the minute, or to the hour if the window
// is longer than six. It reads the longest periods that fit, so never more than a few dozen.
func (s Store) Totals(ctx context.Context, window time.Duration) (Totals, error) {
	now, err := s.clock(ctx, window)
	if err != nil {
		return Totals{}, err
	}
	totals := Totals{now.Add(-window).Truncate(time.Minute), now, map[job.LaneName]*Tally{}}
	if window > 6*time.Hour {
		totals.From = totals.From.Truncate(time.Hour)
	}
	var keys []string
	for at := totals.From; !at.After(now); {
		var step time.Duration
		for _, r := range resolutions {
			if at.Truncate(r.step).Equal(at) {
				step = r.step
			}
		}
		keys, at = append(keys, s.periodKey(step, at)), at.Add(step)
	}
	periods, err := script.Pipelined(ctx, s.home.Redis, keys, func(pipe redis.Pipeliner, key string) *redis.MapStringStringCmd {
		return pipe.HGetAll(ctx, key)
	})
	for _, period := range periods {
		for field, text := range period.Val() {
			if lane := laneOfField(field); lane.Kind != "" {
				entry(totals.Lanes, lane).addEncoded(text)
			}
		}
	}
	return totals, err
}

// A Period is one point of a chart.
type Period struct {
	From, To time.Time // the last period's To is now
	Tally
}

// Series returns the last window, oldest first, for the lanes that a name covers. The step is a minute,
// ten minutes, an hour or a day.
func (s Store) Series(ctx context.Context, of job.LaneName, window, step time.Duration) ([]Period, error) {
	if !slices.ContainsFunc(resolutions, func(r resolution) bool { return r.step == step && window <= r.keep }) {
		return nil, fmt.Errorf("statistics over %v in steps of %v: steps of 1m and 10m are kept for a day, and of 1h and 24h for 31 days", window, step)
	}
	now, err := s.clock(ctx, window)
	if err != nil {
		return nil, err
	}
	var starts []time.Time
	for at := now.Add(-window).Truncate(step); !at.After(now); at = at.Add(step) {
		starts = append(starts, at)
	}
	fields, err := s.fieldsOf(ctx, of, starts[0], now)
	if err != nil {
		return nil, err
	}
	series := make([]Period, len(starts))
	for part := range slices.Chunk(fields, script.MaxValues) {
		stored, err := script.Pipelined(ctx, s.home.Redis, starts, func(pipe redis.Pipeliner, at time.Time) *redis.SliceCmd {
			return pipe.HMGet(ctx, s.periodKey(step, at), part...)
		})
		if err != nil {
			return nil, err
		}
		for i, cmd := range stored {
			series[i].From, series[i].To = starts[i], starts[i].Add(min(step, now.Sub(starts[i])))
			texts, _ := script.Present(cmd) // the pipeline has not failed
			for _, text := range texts {
				series[i].addEncoded(text)
			}
		}
	}
	return series, nil
}

// fieldsOf returns the fields that add up to a name. Only a kind over all queues has no sum stored.
func (s Store) fieldsOf(ctx context.Context, of job.LaneName, from, to time.Time) ([]string, error) {
	var days []string
	for at := from.Truncate(day); of.Queue == "" && of.Kind != "" && !at.After(to); at = at.Add(day) {
		days = append(days, s.periodKey(day, at))
	}
	lists, err := script.Pipelined(ctx, s.home.Redis, days, func(pipe redis.Pipeliner, key string) *redis.StringSliceCmd { return pipe.HKeys(ctx, key) })
	fields := map[string]bool{fieldOf(of): true}
	for _, list := range lists {
		for _, field := range list.Val() {
			if of.Covers(laneOfField(field)) {
				fields[field] = true
			}
		}
	}
	return slices.Collect(maps.Keys(fields)), err
}
