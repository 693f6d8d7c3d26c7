package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/redisurl"
)

// Connect opens the Redis at a URL, and checks that it answers and has what Baton needs: version 7 or later,
// scripts and Pub/Sub. An error names what is missing, and the setting that mends it. The caller closes the client.
//
// The scheme gives the topology, and rediss in place of redis turns TLS on:
//
//	redis://user:password@host:6379/0
//	redis+sentinel://user:password@host1:26379,host2:26379/mymaster/0
//	redis+cluster://user:password@host1:6379,host2:6379
//
// The query takes go-redis's options, and also tls_ca_file, tls_cert_file, tls_key_file,
// tls_server_name, sentinel_username and sentinel_password. No error quotes a password.
func Connect(ctx context.Context, redisURL string, options ...ClientOption) (*Client, error) {
	rdb, addresses, err := redisurl.Open(redisURL)
	if err != nil {
		return nil, fmt.Errorf("worker: bad Redis URL: %w", err)
	}
	c, err := NewClient(rdb, options...)
	if err != nil {
		return nil, errors.Join(err, rdb.Close())
	}
	store := bridge.Store(c)
	err = store.Open(ctx)
	if err == nil {
		err = store.Lacks(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("worker: connecting to Redis at %s: %w", addresses, wrongScheme(rdb, redisURL, err)), rdb.Close())
	}
	c.owned = rdb
	return c, nil
}

// wrongScheme explains an error that comes of a URL with the wrong topology, or that is wrong about TLS.
func wrongScheme(rdb redis.UniversalClient, redisURL string, err error) error {
	_, single := rdb.(*redis.Client)
	secure := strings.HasPrefix(redisURL, "rediss")
	switch {
	case single && redis.HasErrorPrefix(err, "MOVED"):
		return fmt.Errorf("it is a node of a cluster, so start the URL with redis+cluster:// (%w)", err)
	case strings.Contains(err.Error(), "cluster support disabled"):
		return fmt.Errorf("it is not a cluster, so take +cluster out of the URL (%w)", err)
	case !secure && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)):
		return fmt.Errorf("it hung up: if it needs TLS, start the URL with rediss (%w)", err)
	}
	return err
}
