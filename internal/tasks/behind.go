package tasks

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

const maxBehind = 500

type readRequest struct{ Keys []string }

type readReply struct{ Tasks []storedTask }

var readScript = script.New[readRequest, readReply](Lua, "behind.lua")

// Behind returns the tasks that have longest been due, failing or skipped.
func (s Store) Behind(ctx context.Context) (page Page, err error) {
	if page.Now, err = s.home.Now(ctx); err != nil {
		return Page{}, err
	}
	past := &redis.ZRangeBy{Min: "-inf", Max: strconv.FormatInt(page.Now.UnixMilli(), 10), Count: maxBehind}
	lists, err := script.Pipelined(ctx, s.home.Redis, []string{"recurring:due", "recurring:behind"}, func(pipe redis.Pipeliner, name string) *redis.StringSliceCmd {
		return pipe.ZRangeByScore(ctx, s.home.Key(name), past)
	})
	if err != nil {
		return Page{}, err
	}
	keys := slices.Concat(lists[0].Val(), lists[1].Val())
	slices.Sort(keys)
	var stored []storedTask
	for chunk := range slices.Chunk(slices.Compact(keys), taskSlice) {
		reply, err := readScript.Run(ctx, s.home, readRequest{chunk})
		if err != nil {
			return Page{}, err
		}
		stored = append(stored, reply.Tasks...)
	}
	page.Tasks, err = decode(stored)
	return page, err
}

// Unattended returns how many tasks are not paused, and since when no scheduler has looked at them.
func (s Store) Unattended(ctx context.Context) (active int64, since time.Time, err error) {
	pipe := s.home.Redis.Pipeline()
	count := pipe.ZCard(ctx, s.home.Key("recurring:due"))
	soonest := pipe.ZRangeWithScores(ctx, s.home.Key("recurring:due"), 0, 0)
	meta := pipe.HMGet(ctx, s.home.Key("meta"), "recurring_seen")
	if _, err := pipe.Exec(ctx); err != nil || len(soonest.Val()) == 0 {
		return 0, time.Time{}, err
	}
	seen := int64(soonest.Val()[0].Score) // a new task is due at once, for a scheduler to work out its time
	if text, hasRun := meta.Val()[0].(string); hasRun {
		seen, err = strconv.ParseInt(text, 10, 64)
	}
	return count.Val(), job.Millis(seen).Time(), err
}
