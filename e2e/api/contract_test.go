// Package api_test holds the JSON API to the OpenAPI file that it serves.
package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/baton/baton/internal/testkit/must"
)

// A contract checks exchanges against an OpenAPI file, and knows which of its responses have yet to be seen.
type contract struct {
	t          *testing.T
	file       any
	schemas    *jsonschema.Compiler
	operations http.ServeMux // tells which one a request is for
	unseen     map[string]bool
}

func newContract(t *testing.T, text []byte) *contract {
	var file any
	must.OK(t, yaml.Unmarshal(text, &file))
	forbidUnlisted(file)
	c := &contract{t: t, schemas: jsonschema.NewCompiler(), unseen: map[string]bool{}}
	c.file = must.Get(jsonschema.UnmarshalJSON(bytes.NewReader(must.Get(json.Marshal(file)))))
	c.schemas.AssertFormat()
	must.OK(t, c.schemas.AddResource("openapi.json", c.file))
	for path := range c.object("/paths") {
		for method := range c.object("/paths/" + escaped(path)) {
			pattern := strings.ToUpper(method) + " " + path
			c.operations.Handle(pattern, http.NotFoundHandler())
			for status := range c.object(pointerTo(pattern) + "/responses") {
				c.unseen[pattern+" "+status] = true
			}
		}
	}
	return c
}

// forbidUnlisted makes a reply's undocumented field an error, which for a client it must not be.
func forbidUnlisted(node any) {
	object, _ := node.(map[string]any)
	if object["properties"] != nil {
		object["additionalProperties"] = false
	}
	for _, child := range object {
		forbidUnlisted(child)
	}
}

func escaped(name string) string { return strings.ReplaceAll(name, "/", "~1") }

func pointerTo(pattern string) string {
	method, path, _ := strings.Cut(pattern, " ")
	return "/paths/" + escaped(path) + "/" + strings.ToLower(method)
}

// object returns nil if the file has none at a JSON pointer.
func (c *contract) object(pointer string) map[string]any {
	object := c.file.(map[string]any)
	for name := range strings.SplitSeq(pointer[1:], "/") {
		object, _ = object[strings.ReplaceAll(name, "~1", "/")].(map[string]any)
	}
	return object
}

func (c *contract) validate(pointer, text string) error {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return must.Get(c.schemas.Compile("openapi.json#" + pointer + "/schema")).Validate(value)
}

// check requires that a response is documented, and that a request was accepted only if it is.
func (c *contract) check(r *http.Request, body string, w *httptest.ResponseRecorder) {
	c.t.Helper()
	_, pattern := c.operations.Handler(r)
	exchange, operation := fmt.Sprint(pattern, " ", w.Code), pointerTo(pattern)
	delete(c.unseen, exchange)
	if err := c.checkResponse(operation+"/responses/"+strconv.Itoa(w.Code), w); err != nil {
		c.t.Errorf("%s: the response %.500s: %v", exchange, w.Body, err)
	}
	if err := c.checkRequest(operation, r, body); err != nil && w.Code < http.StatusBadRequest {
		c.t.Errorf("%s: the request %s: %v", exchange, body, err)
	}
}

func (c *contract) checkResponse(pointer string, w *httptest.ResponseRecorder) error {
	if shared, ok := c.object(pointer)["$ref"].(string); ok {
		pointer = shared[1:]
	}
	content := pointer + "/content/" + escaped(w.Header().Get("Content-Type"))
	switch {
	case c.object(pointer) == nil:
		return fmt.Errorf("its status is not documented")
	case c.object(pointer+"/content") == nil && w.Body.Len() == 0:
		return nil
	case c.object(content) == nil:
		return fmt.Errorf("its type is not documented")
	case c.object(content+"/schema") == nil:
		return nil
	}
	return c.validate(content, w.Body.String())
}

func (c *contract) checkRequest(operation string, r *http.Request, body string) error {
	parameters, _ := c.object(operation)["parameters"].([]any)
	query := r.URL.Query()
	for i := range parameters {
		p := parameters[i].(map[string]any)
		if p["in"] != "query" {
			continue
		}
		name := p["name"].(string)
		if p["required"] == true || query.Has(name) {
			value := query.Get(name)
			if p["schema"].(map[string]any)["type"] == "string" && value != "" {
				value = strconv.Quote(value)
			}
			if err := c.validate(fmt.Sprint(operation, "/parameters/", i), value); err != nil {
				return fmt.Errorf("the parameter %s: %w", name, err)
			}
		}
		query.Del(name)
	}
	switch {
	case len(query) > 0:
		return fmt.Errorf("the parameters %v are not documented", query)
	case c.object(operation+"/requestBody") == nil:
		return nil
	}
	return c.validate(operation+"/requestBody/content/application~1json", body)
}

// requireAllSeen fails for each documented response that no exchange had.
func (c *contract) requireAllSeen() {
	c.t.Helper()
	var unseen []string
	for exchange := range c.unseen {
		unseen = append(unseen, exchange)
	}
	slices.Sort(unseen)
	if unseen != nil {
		c.t.Errorf("these are documented, and never happened:\n%s", strings.Join(unseen, "\n"))
	}
}
