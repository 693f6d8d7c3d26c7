package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"sync"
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
