package iteration_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/clock"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/run"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type invoice struct {
	cents int
	id    int
	paid  bool
}

func invoiceID(i *invoice) int { return i.id }

// A ledger is a list that changes between the runs of a job, and what that job did with it.
type ledger struct {
	random *rand.Rand
	rows   []invoice
	nextID int

	shape, parallel int
	keyed           bool

	mu     sync.Mutex
	idOf   map[string]int // by Key
	keysOf map[int][]string
	folded []int
}

func (l *ledger) add(at int) {
	l.nextID++
	l.rows = slices.Insert(l.rows, at, invoice{cents: l.random.IntN(3), id: l.nextID})
}

func (l *ledger) edit() {
	for range l.random.IntN(4) {
		at := l.random.IntN(len(l.rows))
		switch l.random.IntN(6) {
		case 0:
			l.add(at)
		case 1, 2:
			l.add(len(l.rows))
		case 3:
			l.rows[at].paid = !l.rows[at].paid
		case 4:
			l.rows[0], l.rows[at] = l.rows[at], l.rows[0]
		case 5:
			l.rows = slices.Delete(l.rows, at, at+1)
		}
	}
}

func (l *ledger) query() (all []*invoice) {
	for _, row := range l.rows {
		all = append(all, &row)
	}
	return all
}

func foldInvoices[C any](ctx context.Context, job *bareJob, l *ledger, source iteration.Source[*invoice, C]) (err error) {
	l.folded, _, err = iteration.Fold(ctx, job, "loop", source, func(ctx context.Context, i *invoice) (int, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		key := iteration.Key(ctx)
		if other, ok := l.idOf[key]; ok && other != i.id {
			return 0, worker.Permanent(fmt.Errorf("invoices %d and %d have one key", other, i.id))
		}
		l.idOf[key], l.keysOf[i.id], i.paid = i.id, append(l.keysOf[i.id], key), true
		return i.id, nil
	}, func(all *[]int, id int) { *all = append(*all, id) }, iteration.Parallel(l.parallel))
	return err
}

func (l *ledger) handle(ctx context.Context, job *bareJob) error {
	all := l.query()
	group := func(n int) []*invoice {
		return slices.DeleteFunc(slices.Clone(all), func(i *invoice) bool { return i.id%3+1 != n })
	}
	fetch := func(_ context.Context, token string) ([]*invoice, string, error) {
		if token == "" {
			return all[:min(5, len(all))], "rest", nil
		}
		return all[min(5, len(all)):], "", nil
	}
	switch {
	case l.shape == 0 && l.keyed:
		return foldInvoices(ctx, job, l, iteration.Keyed(all, invoiceID))
	case l.shape == 0:
		return foldInvoices(ctx, job, l, iteration.Slice(all))
	case l.shape == 1 && l.keyed:
		return foldInvoices(ctx, job, l, iteration.KeyedPages(fetch, invoiceID))
	case l.shape == 1:
		return foldInvoices(ctx, job, l, iteration.Pages(fetch))
	case l.keyed:
		return foldInvoices(ctx, job, l, iteration.Nested(iteration.Keyed(upTo(3), same), same,
			func(n int) iteration.Source[*invoice, iteration.KeyCursor[int]] {
				return iteration.Keyed(group(n), invoiceID)
			}))
	}
	return foldInvoices(ctx, job, l, iteration.Nested(iteration.Slice(upTo(3)), same,
		func(n int) iteration.Source[*invoice, iteration.SliceCursor] { return iteration.Slice(group(n)) }))
}

func TestNoEditOfAListSkipsOrRepeatsAnItem(t *testing.T) {
	onEach(t, func(t *testing.T, env *testutil.Env) {
		var l *ledger
		enqueue := handle(env, func(ctx context.Context, job *bareJob) error { return l.handle(ctx, job) }, worker.MaxAttempts(1))
		takeovers := 0
		for seed := range uint64(36) {
			random := rand.New(rand.NewPCG(seed, 13))
			l = &ledger{random: random, shape: int(seed % 3), parallel: 1 + random.IntN(2)*2, keyed: seed%4 == 0, idOf: map[string]int{}, keysOf: map[int][]string{}}
			for i := range 20 {
				l.add(i)
			}
			always := l.query()
			id, err := enqueue()
			must.OK(t, err)
			crashes := 0
			for round := range 4 {
				stopAfter, crash := 1+random.IntN(5), random.IntN(3) == 0 && crashes < 2
				if round == 3 {
					stopAfter = 1000
				} else if crash {
					crashes++
				}
				runUntil(env, stopAfter, crash)
				if s := env.Status(id); s.State == worker.Dead && !l.keyed && strings.Contains(s.Error, "iteration.Keyed") {
					l.keyed = true
					takeovers++
					must.OK(t, env.Client.Retry(t.Context(), id))
					runUntil(env, stopAfter, false)
				}
				if env.Status(id).State != worker.Ready {
					break
				}
				l.edit()
				always = slices.DeleteFunc(always, func(i *invoice) bool {
					return !slices.ContainsFunc(l.rows, func(row invoice) bool { return row.id == i.id })
				})
			}

			env.Expect(id, worker.Completed, int64(len(l.folded)), 0)
			if l.keyed && l.shape < 2 { // a parent that is done, or a page that is, is not looked at again
				always = l.query()
			}
			for _, i := range always {
				if !slices.Contains(l.folded, i.id) && (l.keyed || l.shape != 1) {
					t.Errorf("seed %d: invoice %d was skipped", seed, i.id)
				}
			}
			for id, keys := range l.keysOf {
				if len(slices.Compact(slices.Clone(keys))) > 1 || len(keys) > 1 && crashes == 0 {
					t.Errorf("seed %d: invoice %d ran with the keys %q", seed, id, keys)
				}
			}
			slices.Sort(l.folded)
			if len(slices.Compact(slices.Clone(l.folded))) != len(l.folded) {
				t.Errorf("seed %d: folded %v", seed, l.folded)
			}
		}
		if takeovers < 10 {
			t.Errorf("only %d jobs went on by key", takeovers)
		}
	})
}

// runUntil stops a job after so many units, if it gets there.
func runUntil(env *testutil.Env, units int, crash bool) {
	stop := &oneRun{units: units, fault: run.Terminate}
	if crash {
		stop.fault = run.Crash
	}
	ctx := context.Background()
	_ = bridge.Engine(env.Worker).Step(ctx, clock.Still{}, stop, func(s *engine.Stepper) error { return s.RunJobs(ctx) }) // the job's state shows any trouble
}

// A oneRun is an engine.Test that lets one run begin.
type oneRun struct {
	units int
	fault run.Fault
	ended bool
}

func (o *oneRun) AtBoundary(*run.Step) run.Fault {
	o.units--
	if o.units == -1 {
		return o.fault
	}
	return run.NoFault
}

func (o *oneRun) CrashBeforeReport() bool {
	o.ended = true
	return o.fault == run.Crash && o.units < 0
}

func (*oneRun) CrashBeforeCommit() bool { return false }
func (o *oneRun) Done() bool            { return o.ended }

func TestKeyedGoesOnWithAFanOutAndAnExport(t *testing.T) {
	env, dir := testutil.New(t), t.TempDir()
	bucket, err := checkpoint.Open(t.Context(), "file://"+dir)
	must.OK(t, err)
	var children []int
	leaf.Handle(env.Worker, func(_ context.Context, job *worker.Job[int]) error { children = append(children, job.Args); return nil })
	to := iteration.Destination{Bucket: bucket, Name: "out.jsonl"}
	write := func(_ context.Context, n int, out *iteration.Output[int]) error { return out.Write(n) }
	describe := func(_ context.Context, n int) (worker.Child, error) { return leaf.Child(n), nil }
	list, keyed := []int{2, 3, 4, 5}, 0
	id := submit(t, env, func(ctx context.Context, job *bareJob) (err error) {
		if keyed > 0 {
			_, err = iteration.Export(ctx, job, "export", iteration.Keyed(list, same), to, write)
		} else {
			_, err = iteration.Export(ctx, job, "export", iteration.Slice(list), to, write)
		}
		if err == nil && keyed > 1 {
			_, err = iteration.FanOut(ctx, job, "children", iteration.Keyed(list, same), describe)
		} else if err == nil {
			_, err = iteration.FanOut(ctx, job, "children", iteration.Slice(list), describe)
		}
		return err
	})
	for _, units := range []int{2, 5} {
		env.Interrupt(testutil.AfterUnit(units))
		list = slices.Insert(list, 0, list[0]-1)
		env.Drain()
		wantError(t, env, id, worker.Retrying, "iteration.Keyed")
		keyed++
		env.Advance(time.Minute)
	}
	env.Drain()
	file, err := os.ReadFile(filepath.Join(dir, to.Name))
	must.OK(t, err)
	slices.Sort(children)
	if string(file) != "2\n3\n1\n4\n5\n" || !slices.Equal(children, []int{0, 1, 2, 3, 4, 5}) {
		t.Fatalf("the file has %q, and the children were %v", file, children)
	}
}

func TestDerivedKeyTakesOverOnlyIfItCanTellWhatIsDone(t *testing.T) {
	for want, changed := range map[string][]invoice{
		"[1 2 3]":     {{id: 3}},
		"[1 2 4 3]":   {{id: 4}, {id: 3}, {id: 2}, {id: 1}},
		"cannot tell": {{id: 1, paid: true}, {id: 2}, {id: 3}},
	} {
		env := testutil.New(t)
		var seen []int
		id := submit(t, env, func(ctx context.Context, job *bareJob) error {
			do := func(_ context.Context, i invoice) error { seen = append(seen, i.id); return nil }
			if job.Resumed {
				return each(ctx, job, iteration.Keyed(changed, func(i invoice) string { return "no. " + strconv.Itoa(i.id) }), do)
			}
			return each(ctx, job, iteration.Slice([]invoice{{id: 1}, {id: 2}, {id: 3}}), do)
		})
		env.Interrupt(testutil.AfterUnit(2))
		env.Drain()
		if got := fmt.Sprint(seen, env.Status(id).Error); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestKeyedTakesOverFarIntoALongList(t *testing.T) {
	const n = 70_000 // more than one piece of a roster
	env, list, units := testutil.New(t), upTo(n), 0
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		count := func(context.Context, int) error { units++; return nil }
		if job.Resumed {
			return each(ctx, job, iteration.Keyed(list[n-5000:], same), count)
		}
		return each(ctx, job, iteration.Slice(list), count)
	})
	env.Interrupt(testutil.AfterUnit(n - 10))
	env.Drain()
	env.Expect(id, worker.Completed, n, 0)
	if units != n {
		t.Fatalf("%d units ran", units)
	}
}

func TestTwoItemsWithOneKeyFailBeforeAnyUnit(t *testing.T) {
	env := testutil.New(t)
	id := submit(t, env, func(ctx context.Context, job *bareJob) error {
		return each(ctx, job, iteration.Keyed([]int{7, 8, 7}, same), refuse)
	})
	env.Drain()
	wantError(t, env, id, worker.Retrying, `items 1 and 3 both have the key "7"`)
}

func TestFilterOverNestedDoesNotRepeatAParentWhoseLastChildItLeftOut(t *testing.T) {
	env := testutil.New(t)
	var seen []int
	enqueue := handle(env, func(ctx context.Context, job *bareJob) error {
		nested := iteration.Nested(iteration.Keyed([]int{10, 20, 30}, same), same, func(n int) iteration.Source[int, iteration.SliceCursor] {
			return iteration.Slice([]int{n, n + 1})
		})
		return each(ctx, job, iteration.Filter(nested, func(n int) bool { return n%2 == 0 }), collect(&seen))
	})
	env.EveryBoundary(func() { seen = nil }, enqueue, func(id string) {
		env.Expect(id, worker.Completed, 3, 0)
		if !slices.Equal(seen, []int{10, 20, 30}) {
			t.Errorf("visited %v", seen)
		}
	})
}
