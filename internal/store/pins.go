package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// An idempotency key is held in its job's partition. A limit, unique or rate key may choose that, today or
// after a deploy, so two jobs with one idempotency key can be bound for different partitions. The key's own
// partition therefore keeps a pin, which names the one partition that may hold the key, and a token.
//
// A job is created only while its token is not void. A pin moves only after its partition has found no
// holder and voided its token, in one script. So no two partitions hold the key, whoever dies between
// two steps, and no clock is involved.

var (
	pinScript   = link("pin")
	unpinScript = link("unpin")
)

// pinReview is the least time between two looks at whether a pin is still needed.
const pinReview = 10 * time.Minute

// pinned returns a job's Meta with the token that lets it be created, or with the twin that holds its key.
// A job that is already the fleet's to deliver is pinned even when Redis is full.
func (p *Partition) pinned(ctx context.Context, id, meta string, evenIfFull bool) (string, error) {
	if !p.store.needsPin(meta) {
		return meta, nil
	}
	m, err := parseMeta(meta)
	if err != nil {
		return "", err
	}
	home, token := p.store.Route(m.Once), NewStreamID()
	pin, review := strconv.Itoa(p.Index)+" "+token, max(m.OnceFor, MillisIn(pinReview))
	for expected := ""; ; {
		present, err := home.runDurably(ctx, pinScript, m.Once, expected, pin, int64(review), evenIfFull).Text()
		if err != nil {
			return "", err
		}
		if present == pin {
			return withField(meta, "pin", token), nil
		}
		if expected = present; present == "" {
			continue
		}
		switch holder, err := p.store.unpin(ctx, m.Once, present, p); {
		case err != nil:
			return "", err
		case holder == "shared":
			_, token, _ = strings.Cut(present, " ")
			return withField(meta, "pin", token), nil
		case holder == id:
			return meta, nil
		case holder != "void":
			return withField(meta, "twin", holder), nil
		}
	}
}

func (s *Store) needsPin(meta string) bool {
	return len(s.Partitions) > 1 && strings.Contains(meta, `"once":`)
}

func withField(object, name, value string) string {
	return `{"` + name + `":` + string(encode(value)) + "," + object[1:]
}

// unpin returns the job that holds a key where a pin leads, or else "void", or "shared" if it leads to own.
func (s *Store) unpin(ctx context.Context, key, pin string, own *Partition) (string, error) {
	digits, token, _ := strings.Cut(pin, " ")
	p := s.numbered(digits)
	if p == nil {
		return "void", nil
	}
	return p.runDurably(ctx, unpinScript, key, token, p == own).Text()
}

// enqueuePinned tries until no rival has voided the job's pin between its two steps.
func (p *Partition) enqueuePinned(ctx context.Context, spec Spec) ([]Enqueued, error) {
	meta, results := spec.Meta, make([]Enqueued, 1)
	for patience := time.Millisecond; ; patience = min(2*patience, time.Second) {
		var err error
		if spec.Meta, err = p.pinned(ctx, spec.ID, meta, false); err == nil {
			err = p.submit(ctx, &request{specs: []Spec{spec}, results: results, chosen: []int{0}, weight: spec.weight()})
		}
		if err != nil {
			return make([]Enqueued, 1), err
		}
		if results[0].ID != "again" {
			return results, nil
		}
		results[0] = Enqueued{}
		time.Sleep(rand.N(patience))
	}
}

// ReviewPins removes some of the pins whose keys are no longer held, and reports whether more are due.
func (p *Partition) ReviewPins(ctx context.Context) (more bool, err error) {
	const slice = 50
	if len(p.store.Partitions) == 1 {
		return false, nil
	}
	now := time.Now().UnixMilli() + p.store.skew.Load()
	keys, err := p.store.Redis.ZRangeArgs(ctx, redis.ZRangeArgs{Key: p.key("pins:due"), ByScore: true, Start: "-inf", Stop: now, Count: slice}).Result()
	for _, key := range keys {
		err = errors.Join(err, p.reviewPin(ctx, key))
	}
	return len(keys) == slice, err
}

func (p *Partition) reviewPin(ctx context.Context, key string) error {
	pin, err := p.store.Redis.HGet(ctx, p.key("pins"), key).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	holder, err := p.store.unpin(ctx, key, pin, nil)
	if err != nil {
		return err
	}
	next := pin
	if holder == "void" {
		next = ""
	}
	return p.run(ctx, pinScript, key, pin, next, pinReview.Milliseconds(), true).Err()
}
