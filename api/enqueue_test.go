package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/bridge"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

// batch numbers its jobs from 0. The format may use the number any number of times, as %[1]d.
func batch(n int, format string) string {
	jobs := make([]string, n)
	for i := range jobs {
		jobs[i] = fmt.Sprintf(format, i)
	}
	return `{"jobs":[` + strings.Join(jobs, ",") + `]}`
}

func TestAJobGetsItsArgumentsOptionsAndTheClientsHeaders(t *testing.T) {
	f := newFleet(t, redistest.Mini(t), worker.OnEnqueue(func(_ context.Context, kind string, headers map[string]string) { headers["for"] = kind }))
	f.enqueue(`{"kind":"plain","args":{"n":9007199254740993}}`)
	later := f.enqueue(`{"kind":"plain","args":{"n":2},"run_at":"2150-01-01T01:00:00+01:00","priority":7,"tags":["a"]}`)
	if f.Drain(); !slices.Equal(f.ran, []note{{N: 9007199254740993}}) {
		t.Errorf("these ran: %v", f.ran)
	}
	f.call("GET /v1/jobs/"+later, "").is(http.StatusOK, `"scheduled"`, `"due":"2150-01-01T00:00:00Z"`, `"priority":7`, `"tags":["a"]`)
	if stored := must.Get(bridge.Store(f.Client).Job(t.Context(), later)); stored.Headers()["for"] != "plain" {
		t.Errorf("the headers are %v", stored.Headers())
	}
}

var badJobs = map[string]string{
	`[]`:                         "",
	`{}`:                         "kind",
	`{"kind":1}`:                 "kind",
	`{"Kind":"plain"}`:           "Kind",
	`{"kind":"plain"}`:           "args.n",
	`{"kind":"plain","args":[]}`: "args",
	`{"kind":"plain","args":{"n":1.5,"group":2,"grop":""}}`:                                      "args.n args.group args.grop",
	`{"kind":"plain","args":{"n":9223372036854775808}}`:                                          "args.n",
	`{"kind":"plain","args":{"n":1},"queue":"other"}`:                                            "queue",
	`{"kind":"plain","args":{"n":1},"run_at":"2027-03-01T09:30:00"}`:                             "run_at",
	`{"kind":"plain","args":{"n":1},"run_at":"9000-01-01T00:00:00Z","priority":100,"tags":[""]}`: "run_at priority tags",
	`{"kind":"plain","args":{"n":1},"tags":[1]}`:                                                 "tags",
	`{"kind":"plain","args":{"n":1},"idempotency_key":""}`:                                       "idempotency_key",
	`{"kind":"plain","args":{"n":1},"idempotency_key":"recurring\tnightly"}`:                     "idempotency_key",
}

func TestARefusalNamesEachFieldAtFault(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	for body, want := range badJobs {
		if got := f.call("POST /v1/jobs", body).is(http.StatusUnprocessableEntity).fields(); got != want {
			t.Errorf("%s: the fields are %q, want %q", body, got, want)
		}
	}
	got := f.call("POST /v1/jobs/batch", `{"jobs":[{"kind":"plain","args":{"n":0}},{"kind":"plain"},7,{"kind":"private"}]}`)
	if got.is(http.StatusUnprocessableEntity, "no job was enqueued").fields() != "jobs[1].args.n jobs[2] jobs[3].kind" {
		t.Errorf("a batch got %s", got.Body)
	}
	if f.Drain(); f.ran != nil {
		t.Errorf("these ran: %v", f.ran)
	}
}

var badBodies = []string{``, ` `, `{`, `{"kind":"plain"}{}`, `{"kind":"plain","kind":"asks"}`, "{\"kind\":\"\xff\"}", `{"kind":"\ud800"}`, strings.Repeat("[", 65)}

func TestBodiesAreBoundedAndStrict(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	for _, body := range badBodies {
		f.call("POST /v1/jobs", body).is(http.StatusBadRequest, `"malformed"`)
	}
	f.call("POST /v1/jobs?idempotency_key=a", `{"kind":"asks"}`).is(http.StatusBadRequest)
	f.call("POST /v1/jobs", `{"kind":"plain","args":{"n":1,"key":"`+strings.Repeat("a", 1<<20)+`"}}`).is(http.StatusUnprocessableEntity, "1 MiB")
	f.call("POST /v1/jobs/batch", batch(maxBatch+1, "%d")).is(http.StatusRequestEntityTooLarge)
	f.call("POST /v1/jobs/batch", `{"jobs":[]}`).is(http.StatusOK, `{"jobs":[]}`)
	f.call("POST /v1/jobs/batch", `{}`).is(http.StatusUnprocessableEntity, `"field":"jobs"`)

	unsized := request("POST /v1/jobs", "")
	unsized.Body, unsized.ContentLength = io.NopCloser(strings.NewReader(strings.Repeat(" ", maxBody+1))), -1
	f.send(unsized).is(http.StatusRequestEntityTooLarge)
}

func TestAnIdempotencyKeyNamesOneJobInAHeaderABodyOrABatchOnAnyPartition(t *testing.T) {
	for _, partitions := range []int{1, 12} {
		redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
			f := newFleet(t, rdb, worker.Partitions(partitions))
			first := request("POST /v1/jobs", `{"kind":"limited","args":{"n":0,"group":"first"}}`)
			first.Header.Set(keyHeader, "key 0")
			id := decoded[result](f.send(first).is(http.StatusCreated)).ID
			f.Drain()
			f.call("POST /v1/jobs", `{"kind":"limited","args":{"n":1},"idempotency_key":"key 0"}`).is(http.StatusOK, id, `"duplicate"`)

			made := decoded[batchReply](f.call("POST /v1/jobs/batch", batch(10, `{"kind":"limited","args":{"n":%d,"group":"a%[1]d"},"idempotency_key":"key %[1]d"}`)).is(http.StatusOK)).Jobs
			again := decoded[batchReply](f.call("POST /v1/jobs/batch", batch(10, `{"kind":"limited","args":{"n":%d,"group":"b%[1]d"},"idempotency_key":"key %[1]d"}`)).is(http.StatusOK)).Jobs
			for i := range made {
				if again[i] != (result{made[i].ID, duplicate}) || (made[i].Outcome == duplicate) != (i == 0) {
					t.Errorf("job %d was %v, and then %v", i, made[i], again[i])
				}
			}
			if f.Drain(); len(f.ran) != 10 {
				t.Errorf("these ran: %v", f.ran)
			}
		})
	}
}

func TestABatchThatRedisFailsSaysWhatBecameOfEachJob(t *testing.T) {
	t.Parallel()
	const n = 2*maxSent + 10
	rdb := redistest.Real(t).Client(t)
	f := newFleet(t, rdb)
	body := batch(n, `{"kind":"plain","args":{"n":%d},"idempotency_key":"key %[1]d"}`)
	outcomes := func(r response) (all []outcome) {
		for _, job := range decoded[batchReply](r).Jobs {
			all = append(all, job.Outcome)
		}
		return all
	}
	expect := func(got []outcome, first, second, third outcome) {
		t.Helper()
		want := slices.Concat(slices.Repeat([]outcome{first}, maxSent), slices.Repeat([]outcome{second}, maxSent), slices.Repeat([]outcome{third}, 10))
		if !slices.Equal(got, want) {
			t.Errorf("the outcomes are %q", slices.Compact(got))
		}
	}

	must.OK(t, rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
	expect(outcomes(f.call("POST /v1/jobs/batch", body).is(http.StatusServiceUnavailable, `"full"`)), notEnqueued, notEnqueued, notEnqueued)
	must.OK(t, rdb.ConfigSet(t.Context(), "maxmemory", "0").Err())

	redistest.LoseReply(rdb, 1, redistest.Containing(fmt.Sprintf(`{"n":%d}`, maxSent)))
	expect(outcomes(f.call("POST /v1/jobs/batch", body).is(http.StatusServiceUnavailable, `"unavailable"`)), enqueued, unknown, notEnqueued)
	expect(outcomes(f.call("POST /v1/jobs/batch", body).is(http.StatusOK)), duplicate, duplicate, enqueued)
}

func FuzzABodyIsRefusedOrGivesArgumentsThatItsKindCanRead(f *testing.F) {
	for _, body := range badBodies {
		f.Add(body)
	}
	for body := range badJobs {
		f.Add(body)
	}
	f.Add(`{"kind":"plain","args":{"n":1,"key":"\u00e9"},"tags":["a"],"priority":1,"idempotency_key":"k"}`)
	fleet := newFleet(f, redistest.Mini(f))
	in := fleet.handler.(*server).newIntake()
	f.Fuzz(func(t *testing.T, body string) {
		if err := checkSyntax([]byte(body)); err != nil {
			return
		}
		entries, err := split([]byte("[" + body + "]"))
		if err != nil || len(entries) != 1 {
			t.Fatalf("%s was split into %q: %v", body, entries, err)
		}
		request, problems := decode[jobRequest]("", entries[0])
		if problems != nil && strings.HasSuffix(problems[0].Message, " ") {
			t.Fatalf("%s: %v", body, problems)
		}
		if problems != nil || request.Kind != plain.Name() {
			return
		}
		spec, problems, err := in.accept(t.Context(), "", request)
		_, args, _ := strings.Cut(spec.Payload, "\n")
		if err != nil || problems == nil && json.Unmarshal([]byte(args), new(note)) != nil {
			t.Errorf("%s gave %q: %v", body, args, err)
		}
	})
}
