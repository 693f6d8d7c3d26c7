package web_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	silent = slog.New(slog.DiscardHandler)
	lists  = []string{"", "jobs", "queues", "tenants", "workers", "incidents", "alerts", "recurring", "limits", "scaling"}
)

func ada(*http.Request) (web.User, error) { return web.User{Name: "ada"}, nil }

type note struct {
	Text  string `json:"text"`
	Token string `json:"token,omitzero"`
}

// broken rejects its first row and then dies, quoting its arguments both times.
var broken = worker.Define[note]("broken", worker.Secret("token"))

type site struct {
	*testutil.Env
	t       *testing.T
	admin   *admin.Admin
	handler http.Handler
}

func newSite(t *testing.T) *site { return siteOn(t, redistest.Mini(t)) }

func siteOn(t *testing.T, rdb redis.UniversalClient) *site {
	env := testutil.New(t, testutil.WithRedis(rdb), testutil.WithConfig(worker.Config{Logger: silent}))
	broken.Handle(env.Worker, func(ctx context.Context, job *worker.Job[note]) error {
		text := job.Args.Text + job.Args.Token
		_, err := iteration.Each(ctx, job, "rows", iteration.Range(1, 2), func(_ context.Context, n int64) error {
			if n == 1 {
				return iteration.Reject(progress.RowError{Column: job.Args.Text, Value: text, Message: text})
			}
			return worker.Permanent(errors.New(text))
		})
		return err
	})
	return (&site{Env: env, t: t, admin: admin.New(env.Client)}).with(web.Config{Auth: ada})
}

// with returns another dashboard of the same fleet.
func (s site) with(config web.Config) *site {
	config.Logger = silent
	s.handler = must.Get(web.New(s.Client, config))
	return &s
}

func (s *site) add(args note, options ...worker.EnqueueOption) string {
	return must.Get(broken.Enqueue(s.t.Context(), s.Client, args, options...))
}

func (s *site) dead(args note, options ...worker.EnqueueOption) string {
	id := s.add(args, options...)
	s.Drain()
	return id
}

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

func (s *site) send(r *http.Request) answer {
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	return answer{s.t, w.Code, w.Header(), w.Body.String()}
}

func (s *site) get(page string) answer {
	return s.send(httptest.NewRequest(http.MethodGet, "/"+page, nil))
}

func (s *site) post(page, form string) answer { return s.send(posting("/"+page, form)) }

// submit posts a form, and follows the redirect that must answer it.
func (s *site) submit(page, form string) answer {
	s.t.Helper()
	return s.get(s.post(page, form).is(http.StatusSeeOther).header.Get("Location"))
}

// yes returns the form that agrees to a question.
func (a answer) yes() string {
	a.t.Helper()
	form := url.Values{}
	for _, field := range regexp.MustCompile(`name="(action|confirmed)" value="([^"]*)"`).FindAllStringSubmatch(a.shows(`id="confirm"`).body, -1) {
		form.Set(field[1], field[2])
	}
	return form.Encode()
}

func posting(target, form string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, target, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return r
}

func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("got status %d, want %d:\n%s", a.status, status, a.body)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Errorf("the page lacks %q:\n%s", text, a.body)
		}
	}
	return a
}

func (a answer) shows(texts ...string) answer {
	a.t.Helper()
	return a.is(http.StatusOK, texts...)
}

func (a answer) lacks(texts ...string) {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.body, text) {
			a.t.Errorf("the page has %q:\n%s", text, a.body)
		}
	}
}

func (s *site) expect(id string, state worker.State) {
	s.t.Helper()
	if got := s.Status(id).State; got != state {
		s.t.Fatalf("the job is %s, want %s", got, state)
	}
}
