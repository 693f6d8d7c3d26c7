package iteration

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A keySet holds the keys of a loop's finished items, and is committed with its cursor.
type keySet interface {
	// missing returns those of keys that are not in the set.
	missing(ctx context.Context, keys []string) ([]string, error)
	// add takes effect with the unit that ctx belongs to.
	add(ctx context.Context, key string)
}

func (s *scope) qualify(key string) string {
	if s.name == "" {
		return key
	}
	return s.name + "\t" + key
}

func (s *scope) add(ctx context.Context, key string) {
	if s != nil {
		s.keys.add(ctx, s.qualify(key))
	}
}

// reserveKeys gives the scope's keys to one list.
func (s *scope) reserveKeys() error {
	if s == nil {
		return nil
	}
	f := s.fingerprints
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.keyed[s.name] {
		return worker.Permanent(errors.New("two Keyed lists would take each other's keys for their own: " +
			"join the lists into one, or use Nested with a different key for each parent"))
	}
	if f.keyed == nil {
		f.keyed = map[string]bool{}
	}
	f.keyed[s.name] = true
	return nil
}

// lacks reports for each key whether no earlier run has added it.
func (s *scope) lacks(ctx context.Context, keys []string) ([]bool, error) {
	lacking := slices.Repeat([]bool{true}, len(keys))
	if s == nil || !s.fingerprints.step.Resumed {
		return lacking, nil
	}
	for from := 0; from < len(keys); from += progress.MaxPage {
		some := slices.Clone(keys[from:min(from+progress.MaxPage, len(keys))])
		for i, key := range some {
			some[i] = s.qualify(key)
		}
		missing, err := s.keys.missing(ctx, some)
		if err != nil {
			return nil, err
		}
		absent := make(map[string]bool, len(missing))
		for _, key := range missing {
			absent[key] = true
		}
		for i, key := range some {
			lacking[from+i] = absent[key]
		}
	}
	return lacking, nil
}

// redisKeys keeps integers apart from other keys, since Redis can pack them.
type redisKeys struct {
	job  worker.AnyJob
	step string

	integers *progress.IDSet[int64]
	texts    *progress.IDSet[string]
	once     sync.Once
}

// open leaves the sets unmade for the many loops that have no keys.
func (k *redisKeys) open() {
	k.once.Do(func() {
		name := unitKey(bridge.Run(k.job), k.step, nil)
		k.integers, k.texts = progress.IDs[int64](k.job, "integers "+name), progress.IDs[string](k.job, "texts "+name)
	})
}

func asInteger(key string) (int64, bool) {
	n, err := strconv.ParseInt(key, 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == key
}

func (k *redisKeys) add(ctx context.Context, key string) {
	k.open()
	if n, ok := asInteger(key); ok {
		k.integers.Add(ctx, n)
	} else {
		k.texts.Add(ctx, key)
	}
}

func (k *redisKeys) missing(ctx context.Context, keys []string) ([]string, error) {
	k.open()
	var integers []int64
	var texts []string
	for _, key := range keys {
		if n, ok := asInteger(key); ok {
			integers = append(integers, n)
		} else {
			texts = append(texts, key)
		}
	}
	integers, err := k.integers.Missing(ctx, integers)
	if err != nil {
		return nil, err
	}
	texts, err = k.texts.Missing(ctx, texts)
	for _, n := range integers {
		texts = append(texts, strconv.FormatInt(n, 10))
	}
	return texts, err
}
