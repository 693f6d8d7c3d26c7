package main

import (
	"bytes"
	"database/sql"
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/sqldb"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

// A portal has no table of imports: Baton's jobs are the record of them.
type portal struct {
	client   *worker.Client
	pool     *sql.DB
	db       *sqldb.DB[*sql.Tx]
	files    checkpoint.Bucket
	sessions sync.Map // from a cookie's value to its user
}

func (p *portal) routes() (http.Handler, error) {
	dashboard, err := web.New(p.client, web.Config{Auth: p.onlyOperator, Name: "portal"})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", p.forCompany(p.showHome))
	mux.Handle("POST /uploads", p.forCompany(p.receive))
	mux.Handle("GET /uploads/{id}", p.forCompany(p.showMapping))
	mux.Handle("POST /uploads/{id}", p.forCompany(p.startImport))
	mux.Handle("POST /exports", p.forCompany(p.startExport))
	mux.Handle("GET /jobs/{id}", p.forJob(p.showJob))
	mux.Handle("GET /jobs/{id}/file", p.forJob(p.download))
	mux.Handle("POST /jobs/{id}/{action}", p.forJob(p.act))
	mux.Handle("/dashboard/", dashboard)
	mux.Handle("GET /static/", http.FileServerFS(assets))
	mux.HandleFunc("GET /sample.csv", serveSample)
	mux.HandleFunc("GET /sign-in", showSignIn)
	mux.HandleFunc("POST /sign-in/{name}", p.signIn)
	return http.NewCrossOriginProtection().Handler(mux), nil
}

//go:embed templates static
var assets embed.FS

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"count":   humanize.Comma,
	"rows":    func(n int64) string { return humanize.Comma(n) + " " + english.PluralWord(int(n), "row", "") },
	"when":    humanize.Time,
	"join":    strings.Join,
	"roughly": func(d time.Duration) time.Duration { return max(d.Round(time.Second), time.Second) },
	"percent": func(fraction float64) int { return int(100 * fraction) },
}).ParseFS(assets, "templates/*.html"))

// A view is what a template shows.
type view map[string]any

func render(w http.ResponseWriter, status int, page string, v view) error {
	var html bytes.Buffer
	if err := pages.ExecuteTemplate(&html, page+".html", v); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // nobody is left to tell
	return nil
}

func redirect(w http.ResponseWriter, r *http.Request, to string) error {
	http.Redirect(w, r, to, http.StatusSeeOther)
	return nil
}

var errBadForm = errors.New("the form is too large, or damaged")

// fail tells customers what they can mend. Any other cause is for the log.
func fail(w http.ResponseWriter, r *http.Request, err error) {
	status, problem := http.StatusInternalServerError, "something went wrong on our side: try again in a moment"
	switch {
	case errors.Is(err, worker.ErrNotFound), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrInvalid):
		status, problem = http.StatusNotFound, "your company has nothing at this address"
	case errors.Is(err, checkpoint.ErrTooLarge):
		status, problem = http.StatusRequestEntityTooLarge, "a file may have at most 50 MB"
	case errors.Is(err, checkpoint.ErrNoUpload), errors.Is(err, errBadForm):
		status, problem = http.StatusBadRequest, "the form did not arrive whole: go back and send it again"
	case errors.Is(err, iteration.ErrBadFile):
		status, problem = http.StatusUnprocessableEntity, iteration.FileProblem(err)
	default:
		slog.Error("request failed", "path", r.URL.Path, "error", err)
	}
	if err := render(w, status, "problem", view{"Problem": problem}); err != nil {
		http.Error(w, problem, status)
	}
}
