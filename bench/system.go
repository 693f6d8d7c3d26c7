package main

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"time"

	"github.com/baton/baton/internal/testkit/dbtest"
	"github.com/baton/baton/internal/testkit/redistest"
)

// A system is a job library and the server that it needs.
type system struct {
	name string
	// serve starts an empty server and returns its address.
	serve func(*trial) (addr string, err error)
	// connect returns a driver for the server at addr.
	connect func(t *trial, addr string) (driver, error)
	// holder returns a worker process with default settings. It prints "ready" once started, and
	// "holding" when it takes a job, which it never finishes.
	holder func(addr string) *exec.Cmd
}

// A driver puts a library through its paces. It times the work itself, in the library's own process,
// and fails unless the server confirms that all of it was done.
type driver interface {
	// enqueue adds l.Jobs jobs, numbered from 0.
	enqueue(ctx context.Context, l load) (time.Duration, error)
	// drain starts a worker, and times it until the server has recorded the finish of each of those jobs.
	drain(ctx context.Context, l load) (time.Duration, error)
	// pickup returns, for each of l.Jobs lone jobs, the time from enqueueing it to an idle worker starting it.
	pickup(ctx context.Context, l load) ([]time.Duration, error)
}

// A load describes jobs, and how they are enqueued and run.
type load struct {
	Jobs        int      `json:"jobs"`
	Callers     int      `json:"callers"`
	Batch       int      `json:"batch"` // jobs a call
	Concurrency int      `json:"concurrency"`
	Records     []record `json:"records"` // carried by every job
	Keys        int      `json:"-"`       // if not 0, one job a key may run at once; only Baton can
	Tenants     int      `json:"-"`       // if not 0, the jobs belong to so many; only Baton has them
	Tag         string   `json:"-"`       // of every job, in Baton
}

// jobArgs are the arguments of every job.
type jobArgs struct {
	N       int      `json:"n"`
	Records []record `json:"records,omitempty"`
}

type record struct {
	ID     int     `json:"id"`
	Name   string  `json:"name"`
	Email  string  `json:"email"`
	Salary float64 `json:"salary"`
	Active bool    `json:"active"`
}

// records returns a list that takes about size bytes as JSON.
func records(size int) []record {
	const bytesEach = 98
	list := make([]record, size/bytesEach)
	for i := range list {
		list[i] = record{1000 + i, fmt.Sprint("Employee ", 1000+i), fmt.Sprintf("staff%d@example.com", 1000+i), 52000.25 + float64(i), i%2 == 0}
	}
	return list
}

func (s system) open(t *trial) (d driver, addr string, err error) {
	if addr, err = s.serve(t); err != nil {
		return nil, "", err
	}
	d, err = s.connect(t, addr)
	return d, addr, err
}

// among makes contenders of systems.
func among(systems []system, measure func(*trial, system) (float64, error)) []contender {
	var contenders []contender
	for _, s := range systems {
		contenders = append(contenders, contender{s.name, func(t *trial) (float64, error) { return measure(t, s) }})
	}
	return contenders
}

func serveRedis(t *trial) (string, error) {
	server, err := redistest.Start()
	if err != nil {
		return "", err
	}
	t.cleanup(server.Close)
	return server.Addr(), nil
}

// servePostgres never waits for the disk, since the Redis servers here do not either.
func servePostgres(t *trial) (string, error) {
	server, err := dbtest.StartPostgres("-c", "fsync=off", "-c", "synchronous_commit=off", "-c", "full_page_writes=off", "-c", "shared_buffers=512MB")
	if err != nil {
		return "", err
	}
	t.cleanup(server.Close)
	u, err := url.Parse(server.DSN)
	if err != nil {
		return "", err
	}
	return u.Host, nil
}
