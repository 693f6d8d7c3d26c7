package api

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

func TestItCannotBeBuiltWithoutALongToken(t *testing.T) {
	for _, tokens := range [][]string{nil, {""}, {token, "swordfish"}, {token + "\n"}} {
		if _, err := New(nil, Config{Tokens: tokens}); err == nil || strings.Contains(err.Error(), "swordfish") {
			t.Errorf("%q: got %v", tokens, err)
		}
	}
}

func TestEveryPathNeedsTheToken(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	for _, route := range append(routes, route{method: "GET", path: "/nowhere"}) {
		for _, header := range []string{"", "Bearer", "Basic " + token, token} {
			r := request(route.method+" "+route.path, `{"kind":"plain","args":{"n":1}}`)
			r.Header.Set("Authorization", header)
			f.send(r).is(http.StatusUnauthorized, `"unauthorized"`)
		}
	}
}

func TestOtherPathsAndMethodsAreRefusedInJSONUnderAnyPrefix(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	f.handler = http.StripPrefix("/x/", f.handler)
	f.call("GET /x/v1/openapi.yaml", "").is(http.StatusOK, "openapi: 3.1")
	for _, path := range []string{"", "v1", "v1/jobs/", "v1//jobs", "v1/jobs/a/retry", "v1/x/../jobs"} {
		f.call("POST /x/"+path, "").is(http.StatusNotFound, `"not_found"`)
	}
	if got := f.call("GET /x/v1/jobs/a/cancel", "").is(http.StatusMethodNotAllowed, `"method_not_allowed"`); got.Header().Get("Allow") != "POST" {
		t.Errorf("got %v", got.Header())
	}
}

func TestAJobOfAKindWithoutTheOptionLooksLikeNoJobOnEveryRoute(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	completed := must.Get(private.Enqueue(t.Context(), f.Client, note{}))
	f.Drain()
	ready := must.Get(private.Enqueue(t.Context(), f.Client, note{}))
	for _, route := range routes {
		for _, id := range []string{ready, completed, "nothing"} {
			if strings.Contains(route.path, "{id}") {
				f.call(route.method+" "+strings.Replace(route.path, "{id}", id, 1), `{"name":"a","value":1}`).is(http.StatusNotFound, errNoJob.Message)
			}
		}
	}
	if timeline := must.Get(admin.New(f.Client).Job(t.Context(), ready)).Timeline; len(timeline) > 0 {
		t.Errorf("the job was reached: %+v", timeline)
	}
	unknown := f.call("POST /v1/jobs", `{"kind":"unknown"}`).is(http.StatusUnprocessableEntity)
	f.call("POST /v1/jobs", `{"kind":"private"}`).is(http.StatusUnprocessableEntity, unknown.Body.String())
}

func TestACompletedJobWithNothingToKeepCanBeReadForTenMinutes(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	brief, fromGo := f.enqueue(`{"kind":"plain","args":{"n":1}}`), must.Get(plain.Enqueue(t.Context(), f.Client, note{}))
	withResult := f.enqueue(`{"kind":"asks"}`)
	f.Signal(withResult, "confirm", answer{})
	f.Drain()
	f.Advance(9 * time.Minute)
	f.Drain()
	for _, id := range []string{brief, fromGo} {
		f.call("GET /v1/jobs/"+id, "").is(http.StatusOK, `"state":"completed"`, `"kind":"plain"`)
	}
	f.Advance(2 * time.Minute)
	f.Drain()
	f.call("GET /v1/jobs/"+brief, "").is(http.StatusNotFound)
	f.call("GET /v1/jobs/"+withResult, "").is(http.StatusOK)
}

func TestNoReplyHoldsASecretOrAnOperatorsDetail(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	id := f.enqueue(`{"kind":"leaky","args":{"n":3,"key":"hunter2"},"tags":["key hunter2"]}`)
	f.Drain()
	f.call("GET /v1/jobs/"+id, "").is(http.StatusOK, `"dead"`, "refused [secret]").lacks("hunter2")
	f.call("GET /v1/jobs/"+id+"/progress", "").is(http.StatusOK, `"failed":3`, `"fraction":1`).lacks("hunter2")
	f.call("GET /v1/jobs/"+id+"/errors?step=rows", "").is(http.StatusOK, "bad [secret]").lacks("hunter2", "operators")
	for _, args := range []string{`{"n":"hunter2"}`, `{"n":1,"key":["hunter2"]}`, `{"key":hunter2}`, `{"key":{"hunter2":1,"hunter2":2}}`} {
		f.call("POST /v1/jobs", `{"kind":"leaky","args":`+args+`}`).lacks("hunter2", "outcome")
	}
}

func TestRowErrorsComeInPagesOfAStepThatExists(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	errorsOf := "GET /v1/jobs/" + f.enqueue(`{"kind":"leaky","args":{"n":3}}`) + "/errors?"
	f.Drain()
	f.call(errorsOf+"step=rows&limit=2", "").is(http.StatusOK, `"row":2`, `"total":3`, `"next_offset":2`).lacks(`"row":3`)
	f.call(errorsOf+"step=rows&offset=2", "").is(http.StatusOK, `"row":3`).lacks("next_offset")
	f.call(errorsOf+"step=rows&offset=9", "").is(http.StatusOK, `"errors":[]`)
	for query, field := range map[string]string{"": "step", "step=row": "step", "step=rows&limit=1001": "limit", "step=rows&offset=-1": "offset", "step=rows&page=2": "page"} {
		if got := f.call(errorsOf+query, "").is(http.StatusUnprocessableEntity).fields(); got != field {
			t.Errorf("%s: the fields are %q", query, got)
		}
	}
}

func TestAJobIsSteeredAndSignalled(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	id := f.enqueue(`{"kind":"asks"}`)
	job := "/v1/jobs/" + id
	f.Drain()
	f.call("POST "+job+"/pause", "").is(http.StatusNoContent)
	f.call("POST "+job+"/pause", "").is(http.StatusNoContent)
	f.call("GET "+job, "").is(http.StatusOK, `"paused"`, `"signal":"confirm"`, `"example":{"yes":false}`)
	for body, field := range map[string]string{`{"name":"confirm","value":{"yes":1}}`: "value.yes", `{"name":"confirm"}`: "value", `{"value":1}`: "name"} {
		if got := f.call("POST "+job+"/signal", body).is(http.StatusUnprocessableEntity).fields(); got != field {
			t.Errorf("%s: the fields are %q", body, got)
		}
	}
	f.call("POST "+job+"/signal", `{"name":"confirm","value":{"yes":true}}`).is(http.StatusNoContent)
	f.call("POST "+job+"/signal", `{"name":"confirm","value":{"yes":false}}`).is(http.StatusConflict)
	f.call("POST "+job+"/resume", "").is(http.StatusNoContent)
	f.Drain()
	f.call("GET "+job, "").is(http.StatusOK, `"completed"`, `"result":{"yes":true}`)
	f.call("POST "+job+"/cancel", "").is(http.StatusConflict, "it is completed")
	timeline := must.Get(admin.New(f.Client).Job(t.Context(), id)).Timeline
	if !slices.ContainsFunc(timeline, func(e admin.Event) bool { return e.What == "pause" && e.By == "API" }) {
		t.Errorf("the timeline is %+v", timeline)
	}

	job = "/v1/jobs/" + f.enqueue(`{"kind":"asks"}`)
	f.call("POST "+job+"/cancel", "").is(http.StatusNoContent)
	f.call("POST "+job+"/cancel", "").is(http.StatusNoContent)
	f.call("GET "+job, "").is(http.StatusOK, `"cancelled"`)
}

// The module e2e holds real requests and replies to the description.
func TestTheDescriptionHasTheRoutesAndFieldsOfTheCodeAndNoOthers(t *testing.T) {
	var described struct{ Paths map[string]map[string]any }
	must.OK(t, yaml.Unmarshal(description, &described))
	inCode, inFile := map[string]bool{}, map[string]bool{}
	for _, route := range routes {
		inCode[strings.ToLower(route.method)+" "+route.path] = true
	}
	for path, methods := range described.Paths {
		for method := range methods {
			inFile[method+" "+path] = true
		}
	}
	for _, name := range must.Get(filepath.Glob("*.go")) {
		for _, tag := range regexp.MustCompile("`json:\"(\\w+)").FindAllSubmatch(must.Get(os.ReadFile(name)), -1) {
			inCode[string(tag[1])] = inCode[string(tag[1])] || !strings.HasSuffix(name, "_test.go")
		}
	}
	maps.DeleteFunc(inCode, func(_ string, found bool) bool { return !found })
	var whole yaml.Node
	must.OK(t, yaml.Unmarshal(description, &whole))
	addProperties(inFile, &whole)
	if !maps.Equal(inCode, inFile) {
		t.Errorf("the code has\n%q\nand the description\n%q", slices.Sorted(maps.Keys(inCode)), slices.Sorted(maps.Keys(inFile)))
	}
}

func addProperties(names map[string]bool, node *yaml.Node) {
	for i, child := range node.Content {
		if child.Value == "properties" {
			for pair := range slices.Chunk(node.Content[i+1].Content, 2) {
				names[pair[0].Value] = true
			}
		}
		addProperties(names, child)
	}
}
