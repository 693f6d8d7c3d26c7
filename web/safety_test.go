package web_test

import (
	"context"
	"errors"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

func TestCannotBeBuiltWithoutAuthorisation(t *testing.T) {
	for _, auth := range []web.Auth{nil, web.Password("")} {
		if _, err := web.New(newSite(t).Client, web.Config{Auth: auth}); err == nil || !strings.Contains(err.Error(), "Config.Auth") {
			t.Errorf("got %v", err)
		}
	}
}

func TestPasswordGuardsEveryAddress(t *testing.T) {
	s := newSite(t).with(web.Config{Auth: web.Password("correct horse")})
	id := s.dead(note{})
	for _, page := range append(lists, "app.js", "report.csv?id="+id) {
		for password, status := range map[string]int{"": 401, "correct": 401, "correct horse": 200} {
			r := httptest.NewRequest(http.MethodGet, "/"+page, nil)
			r.SetBasicAuth("ada", password)
			if got := s.send(r).is(status); (got.header.Get("WWW-Authenticate") != "") != (status == 401) {
				t.Errorf("%s with %q: %v", page, password, got.header)
			}
		}
	}
	s.post("job?id="+id, "action=retry").is(http.StatusUnauthorized)
	s.expect(id, worker.Dead)
}

func TestLoopbackChecksPeerHostAndProxy(t *testing.T) {
	s := newSite(t).with(web.Config{Auth: web.Loopback()})
	for _, c := range []struct {
		peer, host, forwarded string
		status                int
	}{
		{"127.0.0.1:5", "localhost:7117", "", 200},
		{"127.0.0.1:5", "127.0.0.1", "", 200},
		{"[::1]:5", "[::1]:7117", "", 200},
		{"127.0.0.1:5", "rebound.example:7117", "", 403},
		{"127.0.0.1:5", "localhost.example", "", 403},
		{"192.0.2.1:5", "localhost", "", 403},
		{"127.0.0.1:5", "localhost", "192.0.2.1", 403},
	} {
		r := httptest.NewRequest(http.MethodGet, "/limits", nil)
		r.RemoteAddr, r.Host = c.peer, c.host
		r.Header.Set("X-Forwarded-For", c.forwarded)
		if got := s.send(r); got.status != c.status {
			t.Errorf("%+v: got %d", c, got.status)
		}
	}
}

func TestLoopbackRefusesAProxyThatNamesNoClient(t *testing.T) {
	s := newSite(t).with(web.Config{Auth: web.Loopback()})
	for _, passOn := range []func(*http.Request){
		func(r *http.Request) { r.ProtoMinor = 0 },
		func(r *http.Request) { r.Header.Set("X-Forwarded-Proto", "https") },
	} {
		r := httptest.NewRequest(http.MethodGet, "/limits", nil)
		r.RemoteAddr, r.Host = "127.0.0.1:5", "127.0.0.1:7117"
		passOn(r)
		s.send(r).is(http.StatusForbidden, "not through a proxy")
	}
}

func TestARefusalKeepsItsReasonPrivate(t *testing.T) {
	refusing := func(*http.Request) (web.User, error) { return web.User{}, errors.New("ldap at 10.0.0.7") }
	newSite(t).with(web.Config{Auth: refusing}).get("").is(http.StatusForbidden).lacks("ldap")
}

func TestReadOnlyHidesAndRefusesActions(t *testing.T) {
	viewer := func(*http.Request) (web.User, error) { return web.User{ReadOnly: true}, nil }
	for _, config := range []web.Config{{Auth: ada, ReadOnly: true}, {Auth: viewer}} {
		s := newSite(t)
		id := s.dead(note{Text: "no"})
		must.Do(recurring.Put(t.Context(), s.Client, recurring.Task{Key: "k", Kind: "broken", Args: note{}, Schedule: "@daily"}))
		incident := must.Get(s.admin.Incidents(t.Context()))[0]
		for _, page := range []string{"job?id=" + id, "jobs?state=dead", "queues", "queue?name=default", "tenant?name=acme", "recurring", "incident?id=" + incident.ID} {
			s.get(page).shows(`method="post"`)
			s.with(config).get(page).shows("Read-only").lacks(`method="post"`)
			s.with(config).post(page, "action=delete&confirmed=yes").is(http.StatusForbidden, "read-only")
		}
		s.expect(id, worker.Dead)
	}
}

func TestCrossOriginPostIsRefusedWithTheReason(t *testing.T) {
	s := newSite(t)
	id := s.dead(note{})
	for _, header := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "https://elsewhere.example"}, {"Origin", "null"}} {
		r := posting("/job?id="+id, "action=retry")
		r.Header.Set(header[0], header[1])
		s.send(r).is(http.StatusForbidden, "cross-origin", header[0])
	}
	s.expect(id, worker.Dead)
}

func TestGetChangesNothing(t *testing.T) {
	s := newSite(t)
	id := s.dead(note{})
	for _, page := range []string{"job?id=" + id, "jobs?state=dead", "queues?name=default"} {
		s.get(page + "&action=delete&confirmed=yes").shows()
		s.get(page + "&action=pause").shows()
		s.post(page+"&action=delete&confirmed=yes", "").is(http.StatusBadRequest)
	}
	s.expect(id, worker.Dead)
	s.get("queues").lacks("Paused")
}

func TestPagesNeedNoInlineScriptOrStyle(t *testing.T) {
	s := newSite(t)
	for _, page := range append(lists, "job?id="+s.dead(note{})) {
		got := s.get(page).shows()
		got.lacks("<script>", "<style", " style=", " onclick=", "//cdn")
		if policy := got.header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", page, policy)
		}
	}
}

func TestMarkupShowsAsText(t *testing.T) {
	const markup = `"'><x-evil>&`
	escaped, quoted := html.EscapeString(markup), url.QueryEscape(markup)
	s := newSite(t).with(web.Config{Auth: ada, Name: "prod"})
	id := s.dead(note{Text: markup}, worker.Tags(markup))
	s.add(note{}, worker.Queue(markup))
	limited := worker.Define[note](markup, worker.LimitPer(1, "text"))
	limited.Handle(s.Worker, func(context.Context, *worker.Job[note]) error { return nil })
	must.Get(limited.Enqueue(t.Context(), s.Client, note{Text: markup}))
	must.Do(recurring.Put(t.Context(), s.Client, recurring.Task{Key: markup, Kind: "broken", Args: note{Text: markup}, Schedule: "@daily"}))
	incident := must.Get(s.admin.Incidents(t.Context()))[0]
	must.Do(s.admin.AssignIncident(t.Context(), incident.ID, markup))

	for _, page := range []string{
		"", "jobs", "job?id=" + id, "queues", "queue?name=" + quoted, "queue?name=default&kind=" + quoted, "workers", "recurring", "limits",
		"incidents", "incident?id=" + incident.ID, "jobs?q=" + quoted, "jobs?tag=" + quoted, "jobs?queue=" + quoted,
	} {
		s.get(page).shows(escaped).lacks("<x-evil")
	}
	s.post("job?id="+id, "action=delete").shows(escaped).lacks("<x-evil")
	s.post("jobs?state=dead&q="+quoted, "action=delete").shows(escaped).lacks("<x-evil")
	for _, page := range append(lists, "job", "queue", "incident", "report.csv", url.PathEscape(markup)) {
		for _, name := range []string{"cursor", "state", "offset", "id", "name", "last", "step", "status", "done", quoted} {
			got := s.get(page + "?" + name + "=" + quoted)
			got.lacks("<x-evil")
			if got.status >= 500 {
				t.Errorf("%s with a bad %s: status %d", page, name, got.status)
			}
		}
	}
}

func TestSecretsAppearOnNoPage(t *testing.T) {
	const secret = "swordfish"
	s := newSite(t)
	id := s.dead(note{Text: "denied: ", Token: secret})
	must.Do(recurring.Put(t.Context(), s.Client, recurring.Task{Key: "k", Kind: "broken", Args: note{Token: secret}, Schedule: "@daily"}))
	incident := must.Get(s.admin.Incidents(t.Context()))[0]
	for _, page := range append(lists, "job?id="+id, "report.csv?id="+id, "incident?id="+incident.ID) {
		s.get(page).shows().lacks(secret)
	}
	s.get("job?id=" + id).shows("denied: [secret]")
	s.get("jobs?q=sword").shows("No job matches")
}

func TestLostRedisIsExplainedWithoutItsPassword(t *testing.T) {
	server := miniredis.RunT(t)
	server.RequireAuth("since changed")
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr(), Password: "swordfish", MaxRetries: -1})
	defer rdb.Close()
	s := &site{t: t, handler: must.Get(web.New(must.Get(worker.NewClient(rdb)), web.Config{Auth: ada, Logger: silent}))}
	for _, page := range lists {
		s.get(page).is(http.StatusServiceUnavailable, "did not answer", "data-live").lacks("swordfish", "healthy", "Safe to deploy")
	}
}

func TestActionsWorkBehindATLSProxyUnderAPrefixOnTwoReplicas(t *testing.T) {
	s := newSite(t)
	var replicas []*url.URL
	for _, handler := range []http.Handler{s.handler, http.StripPrefix("/inner", s.with(web.Config{Auth: ada}).handler)} {
		replica := httptest.NewServer(handler)
		defer replica.Close()
		replicas = append(replicas, must.Get(url.Parse(replica.URL+"/inner")))
	}
	var turn atomic.Int64
	proxy := httptest.NewTLSServer(http.StripPrefix("/ops/baton", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(replicas[turn.Add(1)%2]) }, // which changes the Host
	}))
	defer proxy.Close()

	id := s.dead(note{})
	post := func(form string) (*url.URL, answer) {
		r := must.Get(http.NewRequest(http.MethodPost, proxy.URL+"/ops/baton/job?id="+id, strings.NewReader(form)))
		r.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Origin": {proxy.URL}, "Sec-Fetch-Site": {"same-origin"}}
		response, err := proxy.Client().Do(r)
		must.Do(err)
		defer response.Body.Close()
		return response.Request.URL, answer{t, response.StatusCode, response.Header, string(must.Get(io.ReadAll(response.Body)))}
	}
	_, question := post("action=delete")
	question.shows("Delete this job?").lacks(`href="/`, `src="/`, `action="/`)
	at, page := post(question.yes())
	page.shows("Deleted.")
	if at.Scheme != "https" || at.Path != "/ops/baton/jobs" {
		t.Errorf("ended at %s", at)
	}
	s.get("job?id=" + id).is(http.StatusGone)
}

func TestAPrefixWithoutItsSlashRedirects(t *testing.T) {
	s := newSite(t)
	s.handler = http.StripPrefix("/ops/jobs", s.handler)
	if to := s.get("ops/jobs").is(http.StatusSeeOther).header.Get("Location"); to != "./jobs/" {
		t.Errorf("sent to %q", to)
	}
}

func TestTheOverviewIsAtTheMountAndASlashAfterAPageIsForgiven(t *testing.T) {
	s := newSite(t)
	mux := http.NewServeMux()
	mux.Handle("/x/jobs/", http.StripPrefix("/x/jobs/", s.handler))
	mux.Handle("/workers/", s.handler)
	mux.Handle("/", s.handler)
	s.handler = mux
	for address, title := range map[string]string{
		"x/jobs/": "Overview", "x/jobs/jobs": "Jobs", "x/jobs/queues/": "Queues", "workers/": "Overview",
		"queues/": "Queues", "queues/overview": "Overview", "behind/a/proxy/jobs/": "Overview",
	} {
		s.get(address).shows("<title>" + title)
	}
}
