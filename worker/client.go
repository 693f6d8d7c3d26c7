package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

type storeLink = bridge.Link[bridge.Client]

// A Client enqueues, reads and steers jobs. It is safe for concurrent use, and a program needs one.
type Client struct {
	storeLink
	owned redis.UniversalClient // what Connect opened
}

type clientConfig struct {
	script.Options
	enqueueHooks []func(context.Context, string, map[string]string)
}

// A ClientOption configures a Client.
type ClientOption func(*clientConfig)

// Prefix sets what every Redis key starts with, so that applications can share a server. The default
// is "baton".
func Prefix(prefix string) ClientOption {
	return func(c *clientConfig) { c.Prefix = prefix }
}

// Partitions sets how many hash tags the jobs are spread over: by default 1, or 12 on Redis Cluster.
// Every client of a prefix must use the same number, and one that does not is refused.
func Partitions(n int) ClientOption {
	return func(c *clientConfig) { c.Partitions = n }
}

// WaitForReplicas makes each enqueue and each commit of progress wait until n replicas have it, so that
// a failover to one of them cannot lose it. An enqueue that too few confirm within the timeout returns
// [ErrNotReplicated], and its job may still run. A commit is tried again for a minute, and then fails
// the attempt. A timeout that is not under the Redis client's read timeout, 5 s by default, is refused.
func WaitForReplicas(n int, timeout time.Duration) ClientOption {
	return func(c *clientConfig) { c.Replicas, c.ReplicaTimeout = n, timeout }
}

// OnEnqueue adds a function that may set headers on every job as it is enqueued, for example to carry
// a trace or a tenant from the context to a [Middleware].
func OnEnqueue(hook func(ctx context.Context, kind string, headers map[string]string)) ClientOption {
	return func(c *clientConfig) { c.enqueueHooks = append(c.enqueueHooks, hook) }
}

// NewClient uses a go-redis client, which stays the caller's to close. It does not talk to Redis.
func NewClient(rdb redis.UniversalClient, options ...ClientOption) (*Client, error) {
	if rdb == nil {
		return nil, errors.New("worker: the Redis client is nil")
	}
	var config clientConfig
	for _, option := range options {
		option(&config)
	}
	s, err := queue.New(rdb, config.Options)
	if err != nil {
		return nil, fmt.Errorf("worker: %w", err)
	}
	return &Client{storeLink: bridge.To(bridge.Client{Store: s, Enqueue: s.Enqueue, Hooks: config.enqueueHooks})}, nil
}

// Close closes the connections that [Connect] opened. For a client from [NewClient] it does nothing.
func (c *Client) Close() error {
	if c.owned == nil {
		return nil
	}
	return c.owned.Close()
}
