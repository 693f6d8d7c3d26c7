package worker

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/store"
)

// Connect opens the Redis at a URL such as redis://localhost:6379, and checks that it answers. The
// caller closes the client.
func Connect(ctx context.Context, redisURL string, options ...ClientOption) (*Client, error) {
	parsed, err := redis.ParseURL(redisURL)
	if invalid, ok := errors.AsType[*url.Error](err); ok {
		err = invalid.Err // the whole error would quote the password
	}
	if err != nil {
		return nil, fmt.Errorf("worker: bad Redis URL: %w", err)
	}
	parsed.ContextTimeoutEnabled = true
	rdb := redis.NewClient(parsed)
	c, err := NewClient(rdb, options...)
	if err == nil {
		if err = store.Of(c).Open(ctx); err != nil {
			err = fmt.Errorf("worker: connecting to Redis at %s: %w", parsed.Addr, err)
		}
	}
	if err != nil {
		return nil, errors.Join(err, rdb.Close())
	}
	c.owned = rdb
	return c, nil
}
