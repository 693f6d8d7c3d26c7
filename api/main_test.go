package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const token = "0123456789abcdef0123456789abcdef"

var silent = slog.New(slog.DiscardHandler)

type note struct {
	N     int64  `json:"n"`
	Group string `json:"group,omitzero"`
	Key   string `json:"key,omitzero"`
}

type answer struct {
	Yes bool `json:"yes"`
}

var (
	plain   = worker.Define[note]("plain", worker.AllowAPI())
	limited = worker.Define[note]("limited", worker.AllowAPI(), worker.LimitPer(1, "group"))
	private = worker.Define[note]("private", worker.AllowDashboardStart())

	// leaky rejects n rows and then dies, quoting its secret each time.
	leaky = worker.Define[note]("leaky", worker.AllowAPI(), worker.Secret("key"))
	asks  = worker.Define[struct{}]("asks", worker.AllowAPI())
)

type fleet struct {
	*testutil.Env
	t       testing.TB
	handler http.Handler
	ran     []note
}

func newFleet(t testing.TB, rdb redis.UniversalClient, options ...worker.ClientOption) *fleet {
	f := &fleet{t: t, Env: testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: silent}, options...))}
	for _, kind := range []*worker.Kind[note]{plain, limited, private} {
		kind.Handle(f.Worker, func(_ context.Context, job *worker.Job[note]) error {
			f.ran = append(f.ran, job.Args)
			return nil
		})
	}
	leaky.Handle(f.Worker, func(ctx context.Context, job *worker.Job[note]) error {
		_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, job.Args.N), func(context.Context, int64) error {
			return iteration.Reject(progress.RowError{Value: job.Args.Key, Message: "bad " + job.Args.Key, Detail: "for operators"})
		})
		return errors.Join(err, worker.Permanent(errors.New("refused "+job.Args.Key)))
	})
	asks.Handle(f.Worker, func(ctx context.Context, job *worker.Job[struct{}]) error {
		got, err := iteration.Await[answer](ctx, job, "confirm", time.Hour)
		if err != nil {
			return err
		}
		return worker.SetResult(job, got)
	})
	f.Drain() // publishes the kinds
	f.handler = must.Get(New(f.Client, Config{Tokens: []string{strings.ToUpper(token), token}, Logger: silent}))
	return f
}

func request(line, body string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

type response struct {
	t testing.TB
	*httptest.ResponseRecorder
}

func (f *fleet) send(r *http.Request) response {
	w := httptest.NewRecorder()
	f.handler.ServeHTTP(w, r)
	return response{f.t, w}
}

func (f *fleet) call(line, body string) response { return f.send(request(line, body)) }

func (f *fleet) enqueue(body string) (id string) {
	f.t.Helper()
	return decoded[result](f.call("POST /v1/jobs", body).is(http.StatusCreated)).ID
}

func (r response) is(status int, texts ...string) response {
	r.t.Helper()
	if r.Code != status {
		r.t.Fatalf("got status %d, want %d: %.2000s", r.Code, status, r.Body)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body.String(), text) {
			r.t.Errorf("the reply lacks %s: %.2000s", text, r.Body)
		}
	}
	return r
}

func (r response) lacks(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Body.String(), text) {
			r.t.Errorf("the reply has %s: %.2000s", text, r.Body)
		}
	}
}

func decoded[T any](r response) (value T) {
	r.t.Helper()
	must.OK(r.t, json.Unmarshal(r.Body.Bytes(), &value))
	return value
}

// fields returns those that a refusal names.
func (r response) fields() string {
	var names []string
	for _, p := range decoded[batchReply](r).Error.Problems {
		names = append(names, p.Field)
	}
	return strings.Join(names, " ")
}
