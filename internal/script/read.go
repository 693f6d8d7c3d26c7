package script

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// Pipelined sends one command for each item, in one round trip. Wide reads use it rather than a script, so
// that workers get their turns in between.
func Pipelined[T any, C redis.Cmder](ctx context.Context, rdb redis.UniversalClient, items []T, queue func(redis.Pipeliner, T) C) ([]C, error) {
	pipe, cmds := rdb.Pipeline(), make([]C, len(items))
	for i, item := range items {
		cmds[i] = queue(pipe, item)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	return cmds, nil
}

// Texts returns the values of an MGET or HMGET. One that is missing is empty.
func Texts(cmd *redis.SliceCmd) ([]string, error) {
	texts := make([]string, len(cmd.Val()))
	for i, value := range cmd.Val() {
		texts[i], _ = value.(string)
	}
	return texts, cmd.Err()
}

// Present returns those values of an MGET or HMGET that are not missing.
func Present(cmd *redis.SliceCmd) (texts []string, _ error) {
	for _, value := range cmd.Val() {
		if text, ok := value.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts, cmd.Err()
}
