// Package cloud lets [checkpoint.Open] reach a store whose buckets share a client.
package cloud

import (
	"context"
	"fmt"

	"github.com/baton/baton/checkpoint"
)

// Register opens the URLs of a scheme with the client that the environment configures.
func Register[Client any, B checkpoint.Bucket](scheme string, connect func(context.Context) (Client, error), open func(Client, string) (B, error)) {
	checkpoint.Register(scheme, func(ctx context.Context, url string) (checkpoint.Bucket, error) {
		client, err := connect(ctx)
		if err != nil {
			return nil, fmt.Errorf("open store %s://: %w", scheme, err) // the rest may hold a password
		}
		bucket, err := open(client, url)
		if err != nil {
			return nil, err
		}
		return bucket, nil
	})
}
