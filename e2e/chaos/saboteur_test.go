//go:build unix

package main

import (
	"context"
	"regexp"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// A saboteur edits scripts on their way to Redis.
type saboteur struct {
	edits  map[string]string // by the pattern that each replaces
	hashes sync.Map          // a script's → that of its edited text
}

func (*saboteur) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*saboteur) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (s *saboteur) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		switch args := cmd.Args(); cmd.Name() {
		case "eval":
			args[1] = s.edit(args[1].(string))
		case "evalsha":
			// Redis knows no script by this hash, so the client then sends the text.
			args[1], _ = s.hashes.LoadOrStore(args[1], strings.Repeat("0", 40))
		}
		return next(ctx, cmd)
	}
}

func (s *saboteur) edit(script string) string {
	edited := script
	for pattern, replacement := range s.edits {
		edited = regexp.MustCompile(pattern).ReplaceAllString(edited, replacement)
	}
	s.hashes.Store(redis.NewScript(script).Hash(), redis.NewScript(edited).Hash())
	return edited
}
