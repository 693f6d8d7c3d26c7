package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/goccy/go-json/jsontext"
	jsonv2 "github.com/goccy/go-json/v2"
)

const (
	maxBody  = 4 << 20
	maxDepth = 64
)

// readBody returns a request's body, if that is one JSON value within the limits.
func readBody(w http.ResponseWriter, r *http.Request) (jsontext.Value, error) {
	tooLarge := refusal(http.StatusRequestEntityTooLarge, "the body is over 4 MiB: send smaller batches, or put the data in a store and pass its name")
	if r.ContentLength > maxBody {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, tooLarge
	case err != nil:
		return nil, refusal(http.StatusBadRequest, "the body was cut short")
	}
	return body, checkSyntax(body)
}

// checkSyntax words its own errors, since the decoder's quote what may be a secret.
func checkSyntax(body []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body))
	for {
		_, err := decoder.ReadToken()
		end := decoder.InputOffset()
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return malformed("an object has one name twice, after byte %d", end)
		case err != nil:
			return malformed("the body is not JSON in UTF-8, after byte %d", end)
		case decoder.StackDepth() > maxDepth:
			return malformed("the body is nested more than %d deep, at byte %d", maxDepth, end)
		case decoder.StackDepth() > 0:
		case len(bytes.Trim(body[end:], " \t\r\n")) > 0:
			return malformed("the body goes on after its JSON, which ends at byte %d", end)
		default:
			return nil
		}
	}
}

func malformed(format string, args ...any) error {
	return refusal(http.StatusBadRequest, fmt.Sprintf(format, args...))
}

// expected says what each field of a request holds, and the empty name what a whole one is.
var expected = map[string]string{
	"":                "an object",
	"kind":            "a text",
	"name":            "a text",
	"idempotency_key": "a text",
	"priority":        "a whole number",
	"tags":            "a list of texts",
	"run_at":          "an RFC 3339 time with its offset, such as 2027-03-01T09:30:00Z",
}

// decode reads an object, which is the field of that name, and returns what is wrong with it.
func decode[T any](field string, object jsontext.Value) (value T, _ []problem) {
	err := jsonv2.Unmarshal(object, &value, jsonv2.RejectUnknownMembers(true))
	if err == nil {
		return value, nil
	}
	name := ""
	if fault, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		for name = range fault.JSONPointer.Tokens() {
			break
		}
	}
	if errors.Is(err, jsonv2.ErrUnknownName) {
		return value, []problem{{joined(field, name), "there is no such field"}}
	}
	return value, []problem{{joined(field, name), "it must be " + expected[name]}}
}

// readRequest is [readBody] and then [decode].
func readRequest[T any](w http.ResponseWriter, r *http.Request) (request T, _ error) {
	body, err := readBody(w, r)
	if err != nil {
		return request, err
	}
	request, problems := decode[T]("", body)
	if problems != nil {
		return request, invalid(problems...)
	}
	return request, nil
}
