package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type payment struct {
	Amount float64    `json:"amount"`
	At     time.Time  `json:"at,omitzero"`
	Parts  []float32  `json:"parts,omitzero"`
	Host   netip.Addr `json:"host,omitzero"`
}

func (p payment) Validate() error {
	if p.Amount < 0 {
		return errors.New("the amount is negative")
	}
	return nil
}

// handled defines a marked kind whose jobs do nothing, and publishes it.
func handled[A any](env *testutil.Env, name string, options ...worker.KindOption) *worker.Kind[A] {
	kind := worker.Define[A](name, append(options, worker.AllowAPI())...)
	kind.Handle(env.Worker, func(context.Context, *worker.Job[A]) error { return nil })
	env.Drain()
	return kind
}

func TestAJobIsTheTwinOfGosHoweverItsValuesAreSpelled(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	pay := handled[payment](f.Env, "pay", worker.Unique(worker.UntilEnded))
	id := must.Get(pay.Enqueue(t.Context(), f.Client, payment{Amount: 12, At: time.Date(2027, 3, 1, 9, 30, 0, 0, time.UTC), Parts: []float32{0.1}}))
	const body = `{"kind":"pay","args":{"amount":%s,"at":"2027-03-01T09:30:00%s","parts":[%s]}}`
	for _, spelling := range [][]any{{"12.0", "Z", "0.1"}, {"1.2e1", ".000Z", "0.1"}, {"12", "+00:00", "0.10"}} {
		f.call("POST /v1/jobs", fmt.Sprintf(body, spelling...)).is(http.StatusOK, id)
	}
	f.enqueue(fmt.Sprintf(body, "12", ".001Z", "0.1"))
	f.call("POST /v1/jobs", fmt.Sprintf(body, "12", "Z", "16777217")).is(http.StatusUnprocessableEntity, "a float32 would round")
}

func TestAValueThatOnlyTheTypeRefusesIsNotRetried(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	handled[payment](f.Env, "pay")
	for args, why := range map[string]string{`{"amount":-1}`: "the amount is negative", `{"amount":1,"host":"1.2.3"}`: "netip.Addr"} {
		id := f.enqueue(`{"kind":"pay","args":` + args + `}`)
		f.Drain()
		f.call("GET /v1/jobs/"+id, "").is(http.StatusOK, `"state":"dead"`, `"attempts":1`, why)
	}
}

func TestAFieldThatOnlyANewerWorkerKnowsIsRetried(t *testing.T) {
	type grown struct {
		N     int64 `json:"n"`
		Extra int   `json:"extra"`
	}
	rdb := redistest.Mini(t)
	f := newFleet(t, rdb)
	handled[grown](testutil.New(t, testutil.WithRedis(rdb)), "plain")
	id := f.enqueue(`{"kind":"plain","args":{"n":1,"extra":2}}`)
	f.Drain()
	f.call("GET /v1/jobs/"+id, "").is(http.StatusOK, `"state":"retrying"`, "extra")
}

func TestAFaultInAListOfStructsIsNotCalledAnUnknownField(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	handled[[]note](f.Env, "notes")
	f.call("POST /v1/jobs", `{"kind":"notes","args":[{"n":"1"}]}`).is(http.StatusUnprocessableEntity, "args.n: it holds text")
	f.call("POST /v1/jobs", `{"kind":"notes","args":[{}]}`).is(http.StatusUnprocessableEntity, "args.n: it is missing")
}
