package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/baton/baton/worker"
)

// durable is the Detail of an enqueue that a replica confirmed.
const durable = "durable"

// A stream is one sort of job, and how often it comes.
type stream struct {
	kind    *worker.Kind[args]
	every   time.Duration
	keys    int
	delay   time.Duration
	durable bool
}

var streams = []stream{
	{kind: plainJob, every: 30 * time.Millisecond},
	{kind: plainJob, every: 100 * time.Millisecond, durable: true},
	{kind: plainJob, every: 200 * time.Millisecond, delay: time.Second},
	{kind: limitedJob, every: 60 * time.Millisecond, keys: 2},
	{kind: ratedJob, every: 300 * time.Millisecond, keys: 2},
	{kind: uniqueJob, every: 100 * time.Millisecond, keys: 3},
	{kind: loopJob, every: 700 * time.Millisecond},
	{kind: importJob, every: time.Second},
	{kind: exportJob, every: time.Second},
	{kind: fanOutJob, every: time.Second},
}

func (r *round) produce(ctx context.Context, d dice, n *network) error {
	rdb := n.client()
	defer rdb.Close()
	usual, err := worker.NewClient(rdb)
	if err != nil {
		return err
	}
	waiting, err := worker.NewClient(rdb, worker.WaitForReplicas(1, 500*time.Millisecond))
	if err != nil {
		return err
	}
	var producing sync.WaitGroup
	for i, s := range streams {
		client, d := usual, newDice(d.Uint64(), uint64(i))
		if s.durable = s.durable && r.topology != "single"; s.durable {
			client = waiting
		}
		producing.Go(func() {
			for rest(ctx, d.between(0, 2*s.every)) {
				r.enqueue(client, s, fmt.Sprintf("a{%d}c", d.IntN(max(s.keys, 1))))
			}
		})
	}
	producing.Wait()
	return nil
}

// enqueue journals nothing after an error, which promises nothing.
func (r *round) enqueue(client *worker.Client, s stream, key string) {
	e := event{What: enqueued, Since: now(), Kind: s.kind.Name(), Key: key}
	id, err := s.kind.Enqueue(context.Background(), client, args{key}, worker.After(s.delay))
	if _, ok := errors.AsType[*worker.DuplicateError](err); ok {
		e.What = duplicate
	} else if err != nil {
		return
	}
	if e.Job = id; s.durable {
		e.Detail = durable
	}
	r.journal.add(e)
	r.recent.Store(e.Kind, id)
}
