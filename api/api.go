// Package api is a small JSON API over HTTP, by which services in other languages enqueue and follow jobs.
//
// Every request needs a bearer token, and reaches only the kinds that have the option [worker.AllowAPI]. Its
// paths start with /v1/, so mount it elsewhere with [http.StripPrefix]. It describes itself at /v1/openapi.yaml.
package api

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/guess"
	"github.com/baton/baton/worker"
)

// Config configures the API. Only Tokens is required.
type Config struct {
	// Tokens are the bearer tokens that it takes: two while one replaces the other. Each is 32 or more random
	// characters, such as those of "openssl rand -hex 32". Serve the API over TLS.
	Tokens []string

	// ReadOnly refuses every POST.
	ReadOnly bool

	// Logger receives the failures of Redis. The default is [slog.Default].
	Logger *slog.Logger
}

var goodToken = regexp.MustCompile(`^[!-~]{32,}$`)

// New returns the API of a client's fleet.
func New(client *worker.Client, config Config) (http.Handler, error) {
	if len(config.Tokens) == 0 {
		return nil, errors.New("api: Config.Tokens is empty")
	}
	for i, token := range config.Tokens {
		if !goodToken.MatchString(token) {
			return nil, fmt.Errorf("api: token %d must be 32 or more ASCII characters, with no spaces: make one with 'openssl rand -hex 32'", i+1)
		}
	}
	s := &server{
		client: client, admin: admin.New(client), guard: guess.NewGuard(config.Tokens...),
		readOnly: config.ReadOnly, log: cmp.Or(config.Logger, slog.Default()),
	}
	for _, route := range routes {
		s.mux.HandleFunc(route.path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, route) })
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { s.fail(w, errNoRoute) })
	return s, nil
}

type server struct {
	client   *worker.Client
	admin    *admin.Admin
	guard    *guess.Guard
	readOnly bool
	log      *slog.Logger
	mux      http.ServeMux
}

// A route's handler writes nothing if it returns an error.
type route struct {
	method, path string
	handle       func(*server, http.ResponseWriter, *http.Request) error
}

var routes = []route{
	{http.MethodPost, "/v1/jobs", (*server).enqueueOne},
	{http.MethodPost, "/v1/jobs/batch", (*server).enqueueMany},
	{http.MethodGet, "/v1/jobs/{id}", ofJob((*server).status)},
	{http.MethodGet, "/v1/jobs/{id}/progress", ofJob((*server).progress)},
	{http.MethodGet, "/v1/jobs/{id}/errors", ofJob((*server).rowErrors)},
	{http.MethodPost, "/v1/jobs/{id}/signal", ofJob((*server).signal)},
	{http.MethodPost, "/v1/jobs/{id}/pause", ofJob(act(admin.Pause))},
	{http.MethodPost, "/v1/jobs/{id}/resume", ofJob(act(admin.Resume))},
	{http.MethodPost, "/v1/jobs/{id}/cancel", ofJob(act(admin.Cancel))},
	{http.MethodGet, "/v1/openapi.yaml", (*server).describe},
}

const timeout = 30 * time.Second

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := s.authenticate(w, r); err != nil {
		s.fail(w, err)
		return
	}
	// A caller who hangs up must not leave a batch half stored.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), timeout)
	defer cancel()
	r = r.Clone(worker.WithActor(ctx, "API"))
	// The mux would redirect a path that is not clean, and knows nothing of a stripped prefix.
	r.URL.Path, r.URL.RawPath = "/"+strings.TrimPrefix(r.URL.Path, "/"), ""
	if r.URL.Path != path.Clean(r.URL.Path) {
		s.fail(w, errNoRoute)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func (s *server) authenticate(w http.ResponseWriter, r *http.Request) error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	switch err := s.guard.Check(r, strings.TrimSpace(token)); {
	case errors.Is(err, guess.ErrTooMany):
		w.Header().Set("Retry-After", guess.RetryAfter)
		return refusal(http.StatusTooManyRequests, "too many wrong tokens came from your address, so yours was not checked: try again in a few seconds")
	case err != nil:
		w.Header().Set("WWW-Authenticate", `Bearer realm="Baton"`)
		return refusal(http.StatusUnauthorized, "the token is missing or wrong: send the header 'Authorization: Bearer TOKEN'")
	}
	return nil
}

func (s *server) serve(w http.ResponseWriter, r *http.Request, route route) {
	var err error
	switch {
	case r.Method != route.method:
		w.Header().Set("Allow", route.method)
		err = refusal(http.StatusMethodNotAllowed, "this path takes only "+route.method)
	case r.Method == http.MethodPost && s.readOnly:
		err = refusal(http.StatusForbidden, "the API is read-only")
	case r.Method == http.MethodPost && r.URL.RawQuery != "":
		err = refusal(http.StatusBadRequest, "this path takes no query: an option goes in the body")
	default:
		err = route.handle(s, w, r)
	}
	if err != nil {
		s.fail(w, err)
	}
}

//go:embed openapi.yaml
var description []byte

func (*server) describe(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(description) // the caller may have left
	return nil
}
