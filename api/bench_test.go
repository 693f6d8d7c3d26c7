package api

import (
	"net/http"
	"testing"

	"github.com/baton/baton/internal/testkit/redistest"
)

func BenchmarkCalls(b *testing.B) {
	const keyed = `{"kind":"plain","args":{"n":%d,"group":"acme"},"idempotency_key":"key %[1]d"}`
	f := newFleet(b, redistest.Real(b).Client(b))
	id := f.enqueue(`{"kind":"asks"}`)
	for _, c := range []struct {
		name, line, body string
		status           int
	}{
		{"enqueue", "POST /v1/jobs", `{"kind":"plain","args":{"n":1,"group":"acme"}}`, http.StatusCreated},
		{"enqueue 1000", "POST /v1/jobs/batch", batch(1000, `{"kind":"plain","args":{"n":%d,"group":"acme"}}`), http.StatusOK},
		{"repeat 1000", "POST /v1/jobs/batch", batch(1000, keyed), http.StatusOK},
		{"status", "GET /v1/jobs/" + id, "", http.StatusOK},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				f.call(c.line, c.body).is(c.status)
			}
		})
	}
}
