package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

func init() {
	onRedis := []system{batonSystem, asynqSystem, bullmqSystem}
	all := append(slices.Clone(onRedis), riverSystem)
	register(
		comparison{
			name: "drain", work: "no-op jobs, concurrency 50", unit: "jobs/s", target: 8,
			contenders: among(all, drainRate(load{Concurrency: 50})),
		},
		comparison{
			name: "drain-10", work: "no-op jobs, concurrency 10", unit: "jobs/s", target: 6,
			contenders: among(all, drainRate(load{Concurrency: 10})),
		},
		comparison{
			name: "drain-1000", work: "no-op jobs, concurrency 1,000", unit: "jobs/s", target: 4,
			contenders: among(all, drainRate(load{Concurrency: 1000})),
		},
		comparison{
			name: "drain-rtt", work: "no-op jobs, concurrency 50, 1 ms to the server and back", unit: "jobs/s", target: 6,
			contenders: among(all, func(t *trial, s system) (float64, error) {
				return drainRate(load{Concurrency: 50})(t, distant(s))
			}),
		},
		comparison{
			name: "drain-large", work: "10 KiB of arguments, a JSON list of records, decoded", unit: "jobs/s", target: 2,
			contenders: among(all, drainRate(load{Concurrency: 50, Records: records(10 << 10)})),
		},
		comparison{
			name: "drain-limited", work: "jobs limited to one at once for each of 1,000 keys; asynq's are unlimited", unit: "jobs/s", target: 4,
			contenders: among([]system{batonSystem, asynqSystem}, drainRate(load{Concurrency: 50, Keys: 1000})),
		},
		comparison{
			name: "enqueue", work: "50 callers, a job a call", unit: "jobs/s", target: 3,
			contenders: among(all, enqueueRate(load{Callers: 50, Batch: 1})),
		},
		comparison{
			name: "enqueue-one", work: "one caller, a job a call", unit: "jobs/s", target: 0.9,
			contenders: among(all, enqueueRate(load{Callers: 1, Batch: 1})),
		},
		comparison{
			name: "enqueue-bulk", work: "one caller, 1,000 jobs a call", unit: "jobs/s", target: 4,
			contenders: among(all, enqueueRate(load{Callers: 1, Batch: 1000})),
		},
		comparison{
			name: "pickup", work: "from enqueue to start on an idle worker, median", unit: "ms", lowerIsBetter: true, target: 2,
			contenders: among(all, pickupTime),
		},
		comparison{
			name: "redis-cpu", work: "Redis CPU to run a job, concurrency 50", unit: "µs/job", lowerIsBetter: true, target: 5, against: "asynq",
			contenders: among(onRedis, redisCPU),
		},
		comparison{
			name: "memory", work: "Redis memory for a queued job", unit: "bytes/job", lowerIsBetter: true, target: 2, against: "asynq",
			contenders: among(onRedis, redisMemory),
		},
		comparison{
			name: "recovery", work: "from kill -9 to running again, default settings", unit: "s", lowerIsBetter: true, target: 3,
			contenders: among(all, recoveryTime), onlyWaits: true,
		},
	)
}

func drainRate(l load) func(*trial, system) (float64, error) {
	return rateOf(l, func(t *trial, d driver, l load) (time.Duration, error) { return enqueueAndDrain(t.ctx, d, l) })
}

// enqueueAndDrain times only the drain.
func enqueueAndDrain(ctx context.Context, d driver, l load) (time.Duration, error) {
	l.Callers, l.Batch = 2, 1000
	if _, err := d.enqueue(ctx, l); err != nil {
		return 0, err
	}
	return d.drain(ctx, l)
}

func enqueueRate(l load) func(*trial, system) (float64, error) {
	return rateOf(l, func(t *trial, d driver, l load) (time.Duration, error) { return d.enqueue(t.ctx, l) })
}

func rateOf(l load, work func(*trial, driver, load) (time.Duration, error)) func(*trial, system) (float64, error) {
	return func(t *trial, s system) (float64, error) {
		d, _, err := s.open(t)
		if err != nil {
			return 0, err
		}
		return t.rate(func(n int) (time.Duration, error) {
			l := l
			l.Jobs = n
			return work(t, d, l)
		})
	}
}

func pickupTime(t *trial, s system) (float64, error) {
	d, _, err := s.open(t)
	if err != nil {
		return 0, err
	}
	waits, err := d.pickup(t.ctx, load{Jobs: 50 + t.size(150), Concurrency: 50})
	if err != nil {
		return 0, err
	}
	waits = waits[len(waits)/4:] // the first ones warm up
	slices.Sort(waits)
	t.note = fmt.Sprint("90% within ", waits[len(waits)*9/10].Round(time.Microsecond))
	return waits[len(waits)/2].Seconds() * 1000, nil
}
