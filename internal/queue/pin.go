package queue

import (
	"context"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// An idempotency key is held in its job's partition. A limit, unique or rate key may choose that, today or
// after a deploy, so two jobs with one idempotency key can be bound for different partitions. The key's own
// partition therefore keeps a pin, which names the one partition that may hold the key, and a token.
//
// A job is created only while its token is not void. A pin moves only after its partition has found no
// holder and voided its token, in one script. So no two partitions hold the key, whoever dies between
// two steps, and no clock is involved.

type pinRequest struct {
	Key        string
	Expected   string
	Pin        string // empty to remove it
	LookAgain  job.Millis
	EvenIfFull bool
}

type pinReply struct{ Pin string }

var pinScript = script.New[pinRequest, pinReply](Lua, "pin.lua")

// pinned returns a job's Meta with the token that lets it be created, or with the twin that holds its key.
// A job that is already the fleet's to deliver is pinned even when Redis is full.
func (p *Partition) pinned(ctx context.Context, id, meta string, evenIfFull bool) (string, error) {
	if !p.store.needsPin(meta) {
		return meta, nil
	}
	m, err := job.ParseMeta(meta, false)
	if err != nil {
		return "", err
	}
	home, token := p.store.Route(m.Once), script.NewToken()
	request := pinRequest{Key: m.Once, Pin: strconv.Itoa(p.Index) + " " + token, LookAgain: max(m.OnceFor, job.MillisIn(pinReview)), EvenIfFull: evenIfFull}
	for {
		present, err := pinScript.RunDurably(ctx, home.Partition, request)
		if err != nil {
			return "", err
		}
		if present.Pin == request.Pin {
			return withField(meta, "pin", token), nil
		}
		request.Expected = present.Pin
		if present.Pin == "" {
			continue
		}
		found, err := p.store.unpin(ctx, m.Once, present.Pin, p)
		switch {
		case err != nil:
			return "", err
		case found.Shared:
			_, token, _ = strings.Cut(present.Pin, " ")
			return withField(meta, "pin", token), nil
		case found.Holder == id:
			return meta, nil
		case found.Holder != "":
			return withField(meta, "twin", found.Holder), nil
		}
	}
}

// MustGoAlone reports whether a job's idempotency key holds only if [Store.Enqueue] is given no other job with it.
func (s *Store) MustGoAlone(spec job.Spec) bool { return s.needsPin(spec.Meta) }

func (s *Store) needsPin(meta string) bool {
	return len(s.Partitions) > 1 && strings.Contains(meta, `"once":`)
}

func withField(object, name, value string) string {
	return `{"` + name + `":` + string(codec.EncodeOwn(value)) + "," + object[1:]
}

// enqueuePinned tries until no rival has voided the job's pin between its two steps.
func (p *Partition) enqueuePinned(ctx context.Context, spec job.Spec) ([]Enqueued, error) {
	meta, results := spec.Meta, make([]Enqueued, 1)
	for patience := time.Millisecond; ; patience = min(2*patience, time.Second) {
		var err error
		spec.Meta, err = p.pinned(ctx, spec.ID, meta, false)
		if err == nil {
			err = p.submit(ctx, &share{specs: []job.Spec{spec}, results: results, chosen: []int{0}, weight: weightOf(&spec)})
		}
		if err != nil {
			return make([]Enqueued, 1), err
		}
		if results[0].ID != again {
			return results, nil
		}
		results[0] = Enqueued{}
		time.Sleep(rand.N(patience))
	}
}
