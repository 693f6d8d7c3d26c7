package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

//go:embed assets templates
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions).Funcs(constants()).ParseFS(files, "templates/*.html"))
})

// render writes nothing unless the whole page renders.
func render(w http.ResponseWriter, r *request, status int, name string, data any) error {
	r.Data = data
	var html bytes.Buffer
	for _, part := range []string{"top", name + ".html", "bottom"} {
		if err := templates().ExecuteTemplate(&html, part, r); err != nil {
			return err
		}
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // the visitor may have left
	return nil
}

// assetVersion goes in the address of each asset, so that browsers can keep them.
var assetVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "assets/*") // embedded files cannot fail
	for _, name := range names {
		data, _ := files.ReadFile(name)
		sum.Write(data)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

func serveAsset(w http.ResponseWriter, r *request) error {
	name := "assets/" + r.Page
	if _, err := fs.Stat(files, name); err != nil {
		return fault{http.StatusNotFound, "There is no such page. If this is the dashboard's own address, end it with a slash."}
	}
	w.Header().Set("Cache-Control", "private, max-age=86400")
	http.ServeFileFS(w, r.http, files, name)
	return nil
}

// A fault is an error that is meant for the visitor.
type fault struct {
	Status  int
	Message string
}

func (f fault) Error() string { return f.Message }

// Heading is the title of the fault's page.
func (f fault) Heading() string {
	switch f.Status {
	case http.StatusNotFound:
		return "Not found"
	case http.StatusConflict:
		return "Nothing was changed"
	case http.StatusServiceUnavailable:
		return "The fleet did not answer"
	}
	return "That cannot be done"
}

func badRequest(format string, args ...any) error {
	return fault{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func faultOf(err error) fault {
	if f, ok := errors.AsType[fault](err); ok {
		return f
	}
	message := sentence(strings.TrimPrefix(err.Error(), admin.ErrInvalid.Error()+": "))
	switch {
	case errors.Is(err, worker.ErrNotFound):
		return fault{http.StatusNotFound, "There is no such job. One with no progress and no result is forgotten soon after it completes."}
	case errors.Is(err, recurring.ErrNotFound), errors.Is(err, admin.ErrNoIncident):
		return fault{http.StatusNotFound, message}
	case errors.Is(err, admin.ErrInvalid):
		return fault{http.StatusBadRequest, message}
	case errors.Is(err, worker.ErrWrongState), errors.Is(err, admin.ErrExpired), errors.As(err, new(*worker.DuplicateError)):
		return fault{http.StatusConflict, message}
	}
	return fault{http.StatusServiceUnavailable, message}
}

func (d *dashboard) fail(w http.ResponseWriter, r *request, err error) {
	f := faultOf(err)
	if f.Status == http.StatusServiceUnavailable && r.http.Context().Err() == nil {
		d.Logger.Error("dashboard request failed", "page", r.Page, "error", err)
	}
	// A page that could not be loaded comes back by itself.
	r.Title, r.Live = f.Heading(), r.Live && f.Status == http.StatusServiceUnavailable
	if render(w, r, f.Status, "fault", f) != nil {
		http.Error(w, f.Message, f.Status)
	}
}
