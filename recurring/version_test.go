package recurring

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

type fee struct {
	Amount int `json:"amount"`
}

// deploy gives the fleet a new worker, which handles a kind by noting the amounts.
func deploy[A any](f *fleet, kind *worker.Kind[A], amount func(A) int, amounts *[]int) {
	f.Worker = worker.New(f.Client, quiet)
	kind.Handle(f.Worker, func(_ context.Context, job *worker.Job[A]) error {
		*amounts = append(*amounts, amount(job.Args))
		return nil
	})
	f.Drain()
}

func feeTask(key string, amount int) Task {
	return Task{Key: key, Kind: "fee", Schedule: "@hourly", Args: fee{amount}}
}

func (f *fleet) fireNextHour(r *runner) {
	f.Advance(time.Hour)
	f.settle(r)
	f.Drain()
}

func TestATaskKeepsTheVersionThatItsArgumentsWereWrittenFor(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		var cents []int
		amount := func(a fee) int { return a.Amount }
		deploy(f, worker.Define[fee]("fee"), amount, &cents)
		f.put(feeTask("put in dollars", 1))
		f.process("app", feeTask("declared in dollars", 2))

		deploy(f, worker.Define[fee]("fee", worker.Version(2, func(old fee) (fee, error) { return fee{100 * old.Amount}, nil })), amount, &cents)
		f.put(feeTask("put in cents", 3))
		f.fireNextHour(f.process("app", feeTask("declared in dollars", 2), feeTask("declared in cents", 4)))
		slices.Sort(cents)
		if !slices.Equal(cents, []int{3, 4, 100, 200}) {
			t.Errorf("charged %v", cents)
		}
	})
}

func TestATaskThatCameBeforeItsKindHasTheFirstVersionPublished(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		var cents []int
		f.put(feeTask("early", 5))
		kind := worker.Define[fee]("fee", worker.Version(2, func(old fee) (fee, error) { return fee{100 * old.Amount}, nil }))
		deploy(f, kind, func(a fee) int { return a.Amount }, &cents)
		f.fireNextHour(f.process(""))
		if !slices.Equal(cents, []int{5}) {
			t.Errorf("charged %v", cents)
		}
	})
}

func TestAStoredTaskKeepsFiringWithoutANewField(t *testing.T) {
	type taxedFee struct {
		Amount int `json:"amount"`
		Tax    int `json:"tax"`
	}
	eachFleet(t, func(t *testing.T, f *fleet) {
		var amounts []int
		deploy(f, worker.Define[fee]("fee"), func(a fee) int { return a.Amount }, &amounts)
		f.put(feeTask("put", 1))
		f.process("app", feeTask("declared", 2))

		deploy(f, worker.Define[taxedFee]("fee"), func(a taxedFee) int { return a.Amount + a.Tax }, &amounts)
		f.put(feeTask("put", 1))
		if err := Put(t.Context(), f.Client, feeTask("new", 3)); err == nil || !strings.Contains(err.Error(), `"tax"`) {
			t.Errorf("a new task without the field: %v", err)
		}
		f.fireNextHour(f.process("app", feeTask("declared", 2)))
		slices.Sort(amounts)
		if !slices.Equal(amounts, []int{1, 2}) {
			t.Errorf("charged %v", amounts)
		}
	})
}

func TestATaskThatCameBeforeItsKindMustSuitIt(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		var amounts []int
		f.put(Task{Key: "early", Kind: "fee", Schedule: "@hourly"})
		deploy(f, worker.Define[fee]("fee"), func(a fee) int { return a.Amount }, &amounts)
		f.fireNextHour(f.process(""))
		status, err := Get(t.Context(), f.Client, "early")
		if err != nil || len(amounts) > 0 || !strings.Contains(status.Error, `"amount"`) {
			t.Errorf("charged %v; the task is %+v, %v", amounts, status, err)
		}
	})
}

func TestATaskOfVersionOneStaysSoThoughRedisFirstSawVersionTwo(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		var dollars []int
		amount := func(a fee) int { return a.Amount }
		deploy(f, worker.Define[fee]("fee", worker.Version(2, func(old fee) (fee, error) { return old, nil })), amount, new([]int))
		deploy(f, worker.Define[fee]("fee"), amount, &dollars)
		f.fireNextHour(f.process("app", feeTask("declared", 2)))
		if !slices.Equal(dollars, []int{2}) {
			t.Errorf("charged %v", dollars)
		}
	})
}

func TestAStoredTaskKeepsItsKeysAndSecretsWhenTheirFieldsAreRenamed(t *testing.T) {
	type before struct{ Company, Password string }
	type after struct{ Tenant, Token string }
	old := worker.Define[before]("sync", worker.Queue("held"), worker.Unique(worker.UntilEnded, "Company"), worker.Secret("Password"))
	renamed := worker.Define[after]("sync", worker.Queue("held"), worker.Unique(worker.UntilEnded, "Tenant"), worker.Secret("Token"),
		worker.Version(2, func(old before) (after, error) { return after{old.Company, old.Password}, nil }))
	eachFleet(t, func(t *testing.T, f *fleet) {
		must.OK(t, f.Client.PauseQueue(t.Context(), "held"))
		deploy(f, old, func(before) int { return 0 }, new([]int))
		f.put(Task{Key: "sync", Kind: "sync", Schedule: "@hourly", Args: before{"acme", "hunter2"}})
		stranger := f.process("")
		deploy(f, renamed, func(after) int { return 0 }, new([]int))
		_, err := renamed.Enqueue(t.Context(), f.Client, after{"acme", "other"})
		must.OK(t, err)

		f.fireNextHour(stranger)
		if status, _ := Get(t.Context(), f.Client, "sync"); !strings.Contains(status.Error, "version 1") {
			t.Errorf("a scheduler that cannot upgrade it left the task as %+v", status)
		}
		f.fireNextHour(f.process(""))
		if status, _ := Get(t.Context(), f.Client, "sync"); status.Error != "" || status.Skipped != 1 {
			t.Errorf("its job was not dropped for its twin: %+v", status)
		}
		catalog, err := f.store.Catalog(t.Context())
		if secret := catalog.SecretFields(&job.Meta{Lane: job.Lane{Kind: "sync"}}); !slices.Contains(secret, "Password") {
			t.Errorf("the secret fields are %q, %v", secret, err)
		}
	})
}

func TestArgumentsThatAreNotUTF8AreRefused(t *testing.T) {
	for name, valid := range map[string]bool{"M\xfcller": false, "M\ufffdller": true, `M\ufffdller`: true} {
		if _, err := (Task{Key: "k", Kind: "plain", Schedule: "@daily", Args: company{name}}).check(); (err == nil) != valid {
			t.Errorf("%q: %v", name, err)
		}
	}
}
