package api_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/api"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

const token = "0123456789abcdef0123456789abcdef"

var silent = slog.New(slog.DiscardHandler)

type upload struct {
	Company string `json:"company"`
}

var importKind = worker.Define[upload]("import", worker.AllowAPI(), worker.Tenant("company"))

func importRows(ctx context.Context, job *worker.Job[upload]) error {
	_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, 3), func(context.Context, int64) error {
		return iteration.Reject(progress.RowError{Code: "no_email", Column: "email", Value: "ada", Message: "it needs an @"})
	})
	if err != nil {
		return err
	}
	yes, err := iteration.Await[bool](ctx, job, "confirm", time.Hour)
	switch {
	case err != nil:
		return err
	case !yes:
		return worker.Permanent(errors.New("not confirmed"))
	}
	return worker.SetResult(job, "imported")
}

// A caller sends requests to an API, and has a contract check every exchange.
type caller struct {
	*contract
	handler http.Handler
	ctx     context.Context
	token   string
}

func (c caller) send(line, body string) (*http.Request, *httptest.ResponseRecorder) {
	method, target, _ := strings.Cut(line, " ")
	r, w := httptest.NewRequestWithContext(c.ctx, method, target, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+c.token)
	c.handler.ServeHTTP(w, r)
	return r, w
}

// expect returns the ID in the reply, if it has one.
func (c caller) expect(status int, line, body string) (id string) {
	c.t.Helper()
	r, w := c.send(line, body)
	if w.Code != status {
		c.t.Errorf("%s: got %d, want %d: %.500s", line, w.Code, status, w.Body)
	}
	c.check(r, body, w)
	var reply struct{ ID string }
	_ = json.Unmarshal(w.Body.Bytes(), &reply)
	return reply.ID
}

// everywhere expects one status from each operation that documents it, and has that text in its path.
func (c caller) everywhere(status int, within, id, query, body string) {
	c.t.Helper()
	for path := range c.object("/paths") {
		for method := range c.object("/paths/" + escaped(path)) {
			line := strings.ToUpper(method) + " " + path
			if strings.Contains(path, within) && c.object(fmt.Sprint(pointerTo(line), "/responses/", status)) != nil {
				c.expect(status, strings.Replace(line, "{id}", id, 1)+query, body)
			}
		}
	}
}

func TestEveryExchangeIsDocumentedAndEveryDocumentedResponseHappens(t *testing.T) {
	rdb := redistest.Mini(t)
	env := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: silent}))
	importKind.Handle(env.Worker, importRows)
	env.Drain()
	serve := func(readOnly bool) http.Handler {
		return must.Get(api.New(env.Client, api.Config{Tokens: []string{token}, ReadOnly: readOnly, Logger: silent}))
	}
	c := caller{handler: serve(false), ctx: t.Context(), token: token}
	_, served := c.send("GET /v1/openapi.yaml", "")
	c.contract = newContract(t, served.Body.Bytes())
	c.expect(200, "GET /v1/openapi.yaml", "")

	const (
		bare  = `{"kind":"import","args":{"company":"acme"}}`
		full  = `{"kind":"import","args":{"company":"acme"},"idempotency_key":"a","run_at":"2150-01-01T00:00:00Z","priority":-99,"tags":["a"]}`
		nulls = `{"kind":"import","args":{"company":"acme"},"idempotency_key":null,"run_at":null,"priority":null,"tags":null}`
	)
	id, declined, later := c.expect(201, "POST /v1/jobs", bare), c.expect(201, "POST /v1/jobs", nulls), c.expect(201, "POST /v1/jobs", full)
	c.expect(200, "POST /v1/jobs", full)
	c.expect(200, "POST /v1/jobs/batch", `{"jobs":[`+bare+","+full+`]}`)
	readAll := func() {
		for _, id := range []string{id, declined, later} {
			c.expect(200, "GET /v1/jobs/"+id, "")
			c.expect(200, "GET /v1/jobs/"+id+"/progress", "")
		}
	}
	env.Interrupt(testutil.AfterUnit(1))
	readAll()
	env.Drain()
	readAll()
	c.expect(200, "GET /v1/jobs/"+id+"/errors?step=rows&offset=1&limit=1", "")
	c.expect(204, "POST /v1/jobs/"+id+"/signal", `{"name":"confirm","value":true}`)
	c.expect(204, "POST /v1/jobs/"+declined+"/signal", `{"name":"confirm","value":false}`)
	for _, action := range []string{"pause", "resume", "cancel"} {
		c.expect(204, "POST /v1/jobs/"+later+"/"+action, "")
	}
	env.Drain()
	readAll()

	c.everywhere(400, "", id, "?%", "")
	c.everywhere(404, "", "nothing", "", "")
	c.everywhere(409, "", id, "", `{"name":"late","value":1}`)
	c.everywhere(413, "", id, "", strings.Repeat(" ", 4<<20+1))
	c.everywhere(422, "", id, "", `{"unknown":1}`)
	caller{c.contract, serve(true), c.ctx, token}.everywhere(403, "", id, "", "")

	synctest.Test(t, func(*testing.T) {
		gone, leave := context.WithCancel(context.Background())
		leave()
		guesser := caller{c.contract, serve(false), gone, "wrong"}
		guesser.everywhere(401, "", id, "", "")
		for n := range 10 {
			guesser.token = fmt.Sprint(n)
			guesser.send("GET /v1/openapi.yaml", "")
		}
		guesser.token = token
		guesser.everywhere(429, "", id, "", "")
	})

	redistest.Fail(rdb, 1, redistest.Scripts)
	c.expect(503, "POST /v1/jobs/batch", `{"jobs":[`+bare+`]}`)
	redistest.Fail(rdb, 100, redistest.Any)
	c.expect(503, "POST /v1/jobs", bare)
	c.everywhere(503, "{id}", id, "", "")
	c.requireAllSeen()
}
