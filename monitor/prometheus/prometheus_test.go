package prometheus_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/prometheus/client_golang/prometheus"
	promtest "github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	batonprom "github.com/baton/baton/monitor/prometheus"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	embedded, err := miniredis.Run()
	check(err)
	defer embedded.Close()
	client, err := worker.Connect(context.Background(), "redis://"+embedded.Addr())
	check(err)
	defer client.Close()

	registry := prometheus.NewRegistry()
	runs, measure := batonprom.NewRunCollector()
	registry.MustRegister(runs, batonprom.NewFleetCollector(client))
	w := worker.New(client, worker.Config{Middleware: []worker.Middleware{measure}})

	_, err = worker.Define[int]("mail").EnqueueMany(context.Background(), w.Client(), []int{1, 2})
	check(err)
	families, err := registry.Gather()
	check(err)
	fmt.Println(families[1].GetName(), families[1].GetMetric()[0].GetGauge().GetValue())
	// Output: baton_jobs 2
}

func TestRunsAreCountedByOutcome(t *testing.T) {
	runs, measure := batonprom.NewRunCollector()
	env := testutil.New(t, testutil.WithConfig(worker.Config{Middleware: []worker.Middleware{measure}}))
	kind := worker.Define[int]("job", worker.MaxAttempts(1))
	kind.Handle(env.Worker, func(ctx context.Context, job *worker.Job[int]) error {
		_ = job.Boundary(ctx)
		return []error{nil, errors.New("no"), worker.Snooze(time.Hour)}[job.Args] // and 3 panics
	})
	if _, err := kind.EnqueueMany(t.Context(), env.Client, []int{0, 1, 2, 3}); err != nil {
		t.Fatal(err)
	}
	env.Interrupt(testutil.AfterUnit(1))
	env.Drain()

	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(runs, batonprom.NewFleetCollector(env.Client))
	families, err := registry.Gather()
	counts := map[string]uint64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == "baton_run_seconds" {
				counts[metric.GetLabel()[1].GetValue()] = metric.GetHistogram().GetSampleCount()
			}
		}
	}
	if got := fmt.Sprint(counts); err != nil || got != "map[completed:1 failed:2 interrupted:1 snoozed:1]" {
		t.Fatal(got, err)
	}
	err = promtest.GatherAndCompare(registry, strings.NewReader(`
# HELP baton_jobs Jobs in a state.
# TYPE baton_jobs gauge
baton_jobs{kind="job",queue="default",state="dead"} 2
baton_jobs{kind="job",queue="default",state="scheduled"} 1
# HELP baton_open_incidents Incidents that are not closed.
# TYPE baton_open_incidents gauge
baton_open_incidents 2
`), "baton_jobs", "baton_open_incidents")
	if err != nil {
		t.Fatal(err)
	}
}

func TestLabelsAreBoundedAndAnOutageDoesNotFailTheScrape(t *testing.T) {
	rdb := redistest.Mini(t)
	env, kind := testutil.New(t, testutil.WithRedis(rdb)), worker.Define[int]("job")
	for i := range 510 {
		if _, err := kind.Enqueue(t.Context(), env.Client, 0, worker.Queue(fmt.Sprint("customer-", i))); err != nil {
			t.Fatal(err)
		}
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(batonprom.NewFleetCollector(env.Client))
	if n, err := promtest.GatherAndCount(registry, "baton_jobs"); n != 501 || err != nil {
		t.Fatalf("%d series, %v", n, err)
	}
	redistest.Fail(rdb, redistest.Always, redistest.Any)
	err := promtest.GatherAndCompare(registry, strings.NewReader(`
# HELP baton_up Whether the fleet could be read from Redis.
# TYPE baton_up gauge
baton_up 0
`))
	if err != nil {
		t.Fatal(err)
	}
}

func TestConditionsAreCountedByNameAndLevel(t *testing.T) {
	env := testutil.New(t)
	must.Get(worker.Define[int]("job").Enqueue(t.Context(), env.Client, 0))
	env.Advance(time.Minute)
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(batonprom.NewFleetCollector(env.Client))
	var raised []string
	for _, metric := range must.Get(registry.Gather())[0].GetMetric() {
		if labels := metric.GetLabel(); metric.GetGauge().GetValue() > 0 {
			raised = append(raised, labels[0].GetValue(), labels[1].GetValue())
		}
	}
	if got := fmt.Sprint(raised); got != "[stranded problem]" {
		t.Errorf("got %s", got)
	}
}
