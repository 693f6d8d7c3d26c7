package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

const (
	workers = 4
	// The lease and grace are under their defaults, so that more of them run out in a round.
	lease = 3 * time.Second
	grace = 3 * time.Second
)

type options struct {
	seed               uint64
	duration, patience time.Duration
	topology           string
}

// A round is one run of the suite.
type round struct {
	options
	dir     string
	journal *journal
	servers *servers
	client  *worker.Client // reaches Redis directly, and with every right
	recent  sync.Map       // kind → the ID of its latest job
}

func play(ctx context.Context, o options) (_ *report, err error) {
	r := &round{options: o}
	if r.dir, err = os.MkdirTemp("", "baton-chaos"); err != nil {
		return nil, err
	}
	result := &report{dir: r.dir, checked: map[string]int{}, faults: map[string]int{}}
	if err := r.play(ctx, result); err != nil {
		return nil, fmt.Errorf("%w (the journals and logs are in %s)", err, r.dir)
	}
	if len(result.violations) == 0 {
		err = os.RemoveAll(r.dir)
	}
	return result, err
}

func (r *round) play(ctx context.Context, result *report) (err error) {
	if r.journal, err = openJournal(r.dir, "round"); err != nil {
		return err
	}
	defer r.journal.Close()
	if r.servers, err = startServers(r.topology, r.dir, r.journal); err != nil {
		return err
	}
	defer r.servers.close()
	if r.client, err = worker.Connect(ctx, r.servers.url); err != nil {
		return err
	}
	defer r.client.Close()
	if err := writeImportFile(ctx, r.dir); err != nil {
		return err
	}
	if err := recurring.Put(ctx, r.client, everySecond); err != nil {
		return err
	}

	producer, err := r.newNetwork()
	if err != nil {
		return err
	}
	defer producer.close()
	var fleet []*seat
	for i := range workers {
		s, err := r.newSeat(i)
		if err != nil {
			return err
		}
		defer s.close()
		fleet = append(fleet, s)
	}

	if err := r.storm(ctx, producer, fleet); err != nil {
		return err
	}
	r.journal.add(event{What: calm})
	r.drain(ctx, result)
	h, err := readHistory(r.dir)
	if err != nil {
		return err
	}
	h.check(result)
	return r.audit(ctx, h, result)
}

// storm enqueues jobs and applies faults for the round's duration, and mends all that it broke.
func (r *round) storm(ctx context.Context, producer *network, fleet []*seat) error {
	ctx, cancel := context.WithTimeout(ctx, r.duration)
	defer cancel()
	actors := []func(dice) error{
		func(d dice) error { return r.produce(ctx, d, producer) },
		func(d dice) error {
			lose := producer.lostReplies() // the one fault that can make a job twice
			return r.afflict(ctx, d, 1500*time.Millisecond, append(producer.faults(), lose, lose, lose, lose, lose))
		},
		func(d dice) error { return r.afflict(ctx, d, 3*time.Second, r.servers.faults()) },
		func(d dice) error { return r.afflict(ctx, d, 3*time.Second, []fault{{"pause and resume", r.pauseJob}}) },
	}
	for _, s := range fleet {
		actors = append(actors, func(d dice) error { return r.afflict(ctx, d, 2*time.Second, s.faults()) })
	}
	errs := make([]error, len(actors))
	var acting sync.WaitGroup
	for i, act := range actors {
		acting.Go(func() {
			if errs[i] = act(newDice(r.seed, uint64(i))); errs[i] != nil {
				cancel()
			}
		})
	}
	acting.Wait()
	return errors.Join(errs...)
}

// A fault breaks something, and returns once it is mended.
type fault struct {
	name  string
	apply func(dice) error
}

// afflict deals the faults like cards, so that a short round meets as many sorts as it can.
func (r *round) afflict(ctx context.Context, d dice, meanRest time.Duration, faults []fault) error {
	for {
		for _, i := range d.Perm(len(faults)) {
			if !rest(ctx, d.between(meanRest/4, meanRest*7/4)) {
				return nil
			}
			r.journal.add(event{What: applied, Detail: faults[i].name})
			if err := faults[i].apply(d); err != nil {
				return fmt.Errorf("applying %s: %w", faults[i].name, err)
			}
		}
	}
}

// pauseJob may fail halfway, like any call. The drain resumes what is left paused.
func (r *round) pauseJob(d dice) error {
	kind := []string{loopJob.Name(), importJob.Name(), exportJob.Name(), fanOutJob.Name()}[d.IntN(4)]
	if id, ok := r.recent.Load(kind); ok {
		r.journal.add(event{What: paused, Job: id.(string)})
		_ = r.client.Pause(context.Background(), id.(string))
		time.Sleep(d.between(0, 500*time.Millisecond))
		_ = r.client.Resume(context.Background(), id.(string))
	}
	return nil
}

type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)))
}

// rest reports false if ctx ended first.
func rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// within polls, and reports whether done came true in time.
func within(limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
