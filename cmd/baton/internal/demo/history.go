package demo

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/scaling"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/worker"
)

const (
	pool   = "workers"
	within = 30 * time.Second
)

// inventHistory makes up the last hour, so that the charts do not start empty. It has a client of its
// own, whose clock it turns back.
func inventHistory(ctx context.Context, url string) error {
	client, err := worker.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer client.Close()
	s := bridge.Store(client)
	recorder := stats.In(s.Keyspace).NewRecorder()
	config := autoscale.Config{Min: replicas, Max: 12, Window: 3 * time.Minute}
	var memory autoscale.Memory
	live := replicas
	s.Advance(-time.Hour)
	for ago := 60; ago > 0; ago-- {
		burst := math.Exp(-math.Pow(float64(ago-27)/4.5, 2))
		busy := 1 + 0.12*math.Sin(float64(ago)/5) + 0.12*rand.Float64() + 1.1*burst
		wait := time.Duration((0.04 + 0.02*rand.Float64() + 1.3*burst) * float64(time.Second))
		record(recorder, job.Lane{Kind: sendEmail.Name(), Queue: "mail"}, 230*busy, 0.008+0.06*burst, wait, 250*time.Millisecond)
		record(recorder, job.Lane{Kind: deliver.Name(), Queue: worker.DefaultQueue}, 110*busy, 0.01, wait, time.Duration(busy*busy*130+200+120*rand.Float64())*time.Millisecond)
		record(recorder, job.Lane{Kind: importStaff.Name(), Queue: "imports"}, 1, 0, wait, 70*time.Second)
		record(recorder, job.Lane{Kind: payslips.Name(), Queue: "payroll"}, 5, 0, wait, 16*time.Second)

		now := time.Now().Add(-time.Duration(ago) * time.Minute)
		waiting := autoscale.Kind{Waiting: int(1500 * burst), Running: make([]time.Duration, int(7*busy)), Mean: time.Second}
		var d autoscale.Decision
		d, memory = config.Decide(memory, now, autoscale.Demand{
			Slots: slots, Live: live, Queues: []autoscale.Queue{{Name: "mail", Within: 2 * within, Kinds: []autoscale.Kind{waiting}}},
		})
		live = d.Replicas
		_, err := scaling.In(s.Keyspace).TakeTurn(ctx, pool, "history", time.Minute)
		decided := scaling.Pool{Name: pool, Latest: scaling.Decision{
			At: job.MillisAt(now), From: d.From, Replicas: d.Replicas, Needed: d.Needed, Live: d.Live, Waiting: d.Waiting, Running: d.Running, Reason: d.Reason,
		}}
		if err := errors.Join(err, scaling.In(s.Keyspace).EndTurn(ctx, decided, "history", true), recorder.Flush(ctx)); err != nil {
			return err
		}
		s.Advance(time.Minute)
	}
	record(recorder, job.Lane{Kind: sendEmail.Name(), Queue: "mail"}, 6*float64(time.Now().Second()), 0, 50*time.Millisecond, 400*time.Millisecond)
	return recorder.Flush(ctx)
}

func record(r *stats.Recorder, lane job.Lane, jobs, failing float64, wait, run time.Duration) {
	meta := &job.Meta{Lane: lane, ReadySince: 1}
	for range int(jobs) {
		r.Started([]job.Record{{Meta: meta}}, meta.ReadySince.Time().Add(rand.N(wait)))
		end := job.EndCompleted
		if rand.Float64() < failing {
			end = job.EndFailed
		}
		r.Ended(meta, end, run/2+rand.N(run))
	}
}
