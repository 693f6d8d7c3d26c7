package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

func redisCPU(t *trial, s system) (float64, error) {
	d, addr, err := s.open(t)
	if err != nil {
		return 0, err
	}
	l := load{Jobs: t.size(15_000), Callers: 50, Batch: 1, Concurrency: 50}
	meter := meter{t.dial(addr), "CPU", []string{"used_cpu_sys", "used_cpu_user"}}
	enqueueing, err := meter.perJob(t, l, d.enqueue)
	if err != nil {
		return 0, err
	}
	t.note = fmt.Sprintf("and %s µs to enqueue it", rounded(enqueueing*1e6))
	running, err := meter.perJob(t, l, d.drain)
	return running * 1e6, err
}

func redisMemory(t *trial, s system) (float64, error) {
	d, addr, err := s.open(t)
	if err != nil {
		return 0, err
	}
	// A first call loads the scripts and opens the connections, which are no part of a job.
	if _, err := d.enqueue(t.ctx, load{Jobs: 1000, Callers: 1, Batch: 1000}); err != nil {
		return 0, err
	}
	meter := meter{t.dial(addr), "Memory", []string{"used_memory"}}
	return meter.perJob(t, load{Jobs: t.size(25_000), Callers: 1, Batch: 1000}, d.enqueue)
}

// A meter reads the sum of some fields of Redis's INFO.
type meter struct {
	rdb     *redis.Client
	section string
	fields  []string
}

// perJob returns how far step moves the meter for each job.
func (m meter) perJob(t *trial, l load, step func(context.Context, load) (time.Duration, error)) (float64, error) {
	moved, err := m.during(t.ctx, func() error {
		_, err := step(t.ctx, l)
		return err
	})
	return moved / float64(l.Jobs), err
}

func (m meter) during(ctx context.Context, work func() error) (float64, error) {
	before, err := m.read(ctx)
	if err == nil {
		err = work()
	}
	if err != nil {
		return 0, err
	}
	after, err := m.read(ctx)
	return after - before, err
}

func (m meter) read(ctx context.Context) (sum float64, err error) {
	sections, err := m.rdb.InfoMap(ctx, m.section).Result()
	if err != nil {
		return 0, err
	}
	for _, field := range m.fields {
		value, err := strconv.ParseFloat(sections[m.section][field], 64)
		if err != nil {
			return 0, fmt.Errorf("INFO field %s: %w", field, err)
		}
		sum += value
	}
	return sum, nil
}
