package bridge

import (
	"context"
	"maps"
)

// HasHooks reports whether a *worker.Client sets headers on its jobs.
func HasHooks(client Linked[Client]) bool { return len(client.follow().Hooks) > 0 }

// Headers returns those that a *worker.Client sets on a new job of a kind, under the job's own.
func Headers(ctx context.Context, client Linked[Client], kind string, own map[string]string) map[string]string {
	if !HasHooks(client) {
		return own
	}
	headers := map[string]string{}
	for _, hook := range client.follow().Hooks {
		hook(ctx, kind, headers)
	}
	maps.Copy(headers, own)
	return headers
}
