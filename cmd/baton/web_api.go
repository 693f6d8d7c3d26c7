package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/baton/baton/api"
	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

const tokenVariable = "BATON_API_TOKEN"

// apiTokens returns nil if the API is off.
func apiTokens() []string {
	if os.Getenv(tokenVariable) == "" {
		return nil
	}
	return strings.Split(os.Getenv(tokenVariable), ",")
}

// withAPI serves the API under /api/v1/, and the dashboard everywhere else.
func withAPI(dashboard http.Handler, client *worker.Client, config web.Config) (_ http.Handler, err error) {
	var handler http.Handler = http.HandlerFunc(apiIsOff)
	if tokens := apiTokens(); tokens != nil {
		handler, err = api.New(client, api.Config{Tokens: tokens, ReadOnly: config.ReadOnly, Logger: config.Logger})
	}
	if err != nil {
		return nil, fmt.Errorf("$%s: %w", tokenVariable, err)
	}
	handler = http.StripPrefix("/api", handler)
	// A ServeMux would redirect some paths, which behind a proxy only the browser knows whole.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/v1/") {
			handler.ServeHTTP(w, r)
		} else {
			dashboard.ServeHTTP(w, r)
		}
	}), nil
}

// apiIsOff answers in place of the dashboard, which would take /api/v1/jobs for its page of jobs.
func apiIsOff(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusNotFound)
	_, _ = io.WriteString(w, `{"error":{"code":"not_found","message":"the API is off: start baton web with a token in `+tokenVariable+`"}}`+"\n")
}
