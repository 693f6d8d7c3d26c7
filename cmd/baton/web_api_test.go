package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/redistest"
)

func TestWebServesTheAPIOnlyWithATokenWhichOpensNothingElse(t *testing.T) {
	const token = "0123456789abcdef0123456789abcdef"
	redis := "redis://" + redistest.Mini(t).Options().Addr
	bearer := func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) }
	password := func(r *http.Request) { r.SetBasicAuth("ada", "swordfish") }
	t.Setenv(passwordVariable, "swordfish")

	t.Setenv(tokenVariable, "")
	if status, body := visit(t, serving(t, "web", "--redis", redis)+"api/v1/jobs", bearer); status != http.StatusNotFound || !strings.Contains(body, tokenVariable) {
		t.Errorf("with no token, got %d: %s", status, body)
	}

	t.Setenv(tokenVariable, "short")
	if got := baton(t, "web", "--redis", redis, "--listen", "127.0.0.1:0"); got.code != exitFailure || !strings.Contains(got.stderr, tokenVariable) {
		t.Errorf("with a short token, got %+v", got)
	}

	t.Setenv(tokenVariable, strings.ToUpper(token)+","+token)
	url := serving(t, "web", "--redis", redis)
	for _, c := range []struct {
		path   string
		as     func(*http.Request)
		status int
	}{
		{"api/v1/openapi.yaml", bearer, http.StatusOK},
		{"api/v1/openapi.yaml", password, http.StatusUnauthorized},
		{"jobs", bearer, http.StatusUnauthorized},
		{"jobs", password, http.StatusOK},
	} {
		if status, _ := visit(t, url+c.path, c.as); status != c.status {
			t.Errorf("%s: got %d, want %d", c.path, status, c.status)
		}
	}
}
