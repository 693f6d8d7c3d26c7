package iteration

import (
	"context"
	"slices"
	"sync"
)

// txKeys are the keys of an EachTx. They commit in its transactions, and a run that needs them reads them all.
type txKeys struct {
	read func(ctx context.Context, each func(keys []string)) error

	mu     sync.Mutex
	done   map[string]bool // in earlier runs
	ofUnit []string
}

func (k *txKeys) missing(ctx context.Context, keys []string) ([]string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.done == nil {
		done := map[string]bool{}
		err := k.read(ctx, func(keys []string) {
			for _, key := range keys {
				done[key] = true
			}
		})
		if err != nil {
			return nil, err
		}
		k.done = done
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return k.done[key] }), nil
}

func (k *txKeys) add(_ context.Context, key string) { k.ofUnit = append(k.ofUnit, key) }

// take returns what was added since it was last called.
func (k *txKeys) take() []string {
	keys := k.ofUnit
	k.ofUnit = nil
	return keys
}
