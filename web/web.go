// Package web is the dashboard, as an [http.Handler].
//
// It works under any path that ends in a slash, with or without [http.StripPrefix], and behind any proxy:
// the last segment of the path names the page, and every link is relative. It keeps no state, so
// replicas need share nothing but Redis.
//
// Every request is put to an [Auth]. A GET changes nothing, a write from another origin is refused, and
// pages may run no script or style but the dashboard's own files.
package web

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/worker"
)

// Config configures the dashboard. Only Auth is required.
type Config struct {
	// Auth decides who may come in: [Password], [Loopback] or a function of your own.
	Auth Auth

	// ReadOnly hides every action and refuses every write, whoever asks.
	ReadOnly bool

	// Name tells this fleet from others on every page, such as "production".
	Name string

	// Logger receives actions and failures. The default is [slog.Default].
	Logger *slog.Logger
}

// New returns the dashboard of a client's fleet.
func New(client *worker.Client, config Config) (http.Handler, error) {
	if config.Auth == nil {
		return nil, errors.New("web: Config.Auth is not set, or its password is empty: choose web.Password, web.Loopback or a function of your own")
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	return &dashboard{config, admin.New(client)}, nil
}

type dashboard struct {
	Config
	admin *admin.Admin
}

// A page is shown by GET, from the template of its name. Its forms post to its own address.
type page struct {
	title   string
	section string // the page that the navigation marks
	load    func(*dashboard, *request) (any, error)
	act     func(*dashboard, *request) (outcome, error)
}

var pages = map[string]page{
	"overview":  {"Overview", "overview", (*dashboard).overview, nil},
	"queues":    {"Queues", "queues", (*dashboard).queues, (*dashboard).actOnQueue},
	"queue":     {"Queue", "queues", (*dashboard).queue, (*dashboard).actOnQueue},
	"jobs":      {"Jobs", "jobs", (*dashboard).jobs, (*dashboard).actOnJobs},
	"job":       {"Job", "jobs", (*dashboard).job, (*dashboard).actOnJob},
	"start":     {"Start a job", "jobs", (*dashboard).start, (*dashboard).actOnKind},
	"tenants":   {"Tenants", "tenants", (*dashboard).tenants, (*dashboard).actOnTenant},
	"tenant":    {"Tenant", "tenants", (*dashboard).tenant, (*dashboard).actOnTenant},
	"workers":   {"Workers", "workers", (*dashboard).workers, nil},
	"recurring": {"Recurring tasks", "recurring", (*dashboard).recurring, (*dashboard).actOnTask},
	"incidents": {"Incidents", "incidents", (*dashboard).incidents, nil},
	"incident":  {"Incident", "incidents", (*dashboard).incident, (*dashboard).actOnIncident},
	"alerts":    {"Alerts", "alerts", (*dashboard).alerts, (*dashboard).dismissMonitor},
	"limits":    {"Limits", "limits", (*dashboard).limits, nil},
	"scaling":   {"Scaling", "scaling", (*dashboard).scaling, (*dashboard).dismissPool},
}

const (
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxForm     = 4 * job.MaxSignal // escaping can triple a value
	loadTimeout = 10 * time.Second
)

var crossOrigin http.CrossOriginProtection

func (d *dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	user, err := d.Auth(r)
	if err != nil {
		refuse(w, err)
		return
	}
	if err := crossOrigin.Check(r); err != nil {
		http.Error(w, "Refused: "+err.Error()+". Act from the dashboard's own pages.", http.StatusForbidden)
		return
	}
	if asked, err := url.ParseRequestURI(r.RequestURI); err == nil && r.URL.Path == "" && !strings.HasSuffix(asked.Path, "/") {
		redirect(w, "./"+path.Base(asked.EscapedPath())+"/") // relative links need the slash
		return
	}
	name := pageName(r)
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	req := &request{
		http: r, ctx: r.Context(), query: r.URL.Query(),
		Page: name, Section: pages[name].section, Title: pages[name].title,
		Fleet: d.Name, User: user.Name, CanAct: !d.ReadOnly && !user.ReadOnly,
	}
	if err := d.route(w, req); err != nil {
		d.fail(w, req, err)
	}
}

// pageName takes a slash after a page's name for a slip, unless that may be where the dashboard is mounted.
func pageName(r *http.Request) string {
	dir, name := path.Split(r.URL.Path)
	if name != "" {
		return name
	}
	name = path.Base(dir)
	if _, isPage := pages[name]; isPage && name != "jobs" && !strings.HasSuffix(r.Pattern, "/"+name+"/") {
		return name
	}
	return "overview"
}

func (d *dashboard) route(w http.ResponseWriter, r *request) error {
	p, isPage := pages[r.Page]
	switch method := r.http.Method; {
	case method == http.MethodPost && p.act != nil:
		return d.act(w, r, p)
	case method != http.MethodGet && method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		if p.act != nil {
			w.Header().Add("Allow", "POST")
		}
		return fault{http.StatusMethodNotAllowed, "This address does not take a " + method + "."}
	case isPage:
		return d.show(w, r, p)
	case r.Page == "report.csv":
		return d.report(w, r)
	}
	return serveAsset(w, r)
}

func (d *dashboard) show(w http.ResponseWriter, r *request, p page) error {
	ctx, cancel := context.WithTimeout(r.ctx, loadTimeout)
	defer cancel()
	r.ctx, r.Live = ctx, true
	r.takeNotice()
	data, err := p.load(d, r)
	if err != nil {
		return err
	}
	return render(w, r, http.StatusOK, r.Page, data)
}

// redirect leaves the target relative, as [http.Redirect] would not: only the browser knows the whole path.
func redirect(w http.ResponseWriter, to string) {
	w.Header().Set("Location", to)
	w.WriteHeader(http.StatusSeeOther)
}
