package job

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/codec"
)

// Redacted stands for a secret value.
const Redacted = "[secret]"

// Secrets takes one job's secret arguments out of what is shown of it. Nil hides nothing.
type Secrets struct {
	fields []string
	values *strings.Replacer
}

// NewSecrets looks for the fields at any depth, because a finaliser's arguments hold those of the job
// that ended.
func NewSecrets(args string, fields []string) *Secrets {
	if len(fields) == 0 {
		return nil
	}
	parsed, _ := parseArguments([]byte(args)) // what is not JSON has no fields
	values := []string{Redacted}              // so that scrubbing twice changes nothing
	var collect func(value any, hidden bool)
	collect = func(value any, hidden bool) {
		switch value := value.(type) {
		case map[string]any:
			for name, field := range value {
				collect(field, hidden || slices.Contains(fields, name))
			}
		case []any:
			for _, element := range value {
				collect(element, hidden)
			}
		case string, json.Number:
			if spelled := fmt.Sprint(value); hidden && spelled != "" {
				quoted, encoded := strconv.Quote(spelled), string(codec.EncodeOwn(spelled))
				values = append(values, spelled, quoted[1:len(quoted)-1], encoded[1:len(encoded)-1], url.QueryEscape(spelled), url.PathEscape(spelled))
			}
		}
	}
	collect(parsed.value, false)
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, value := range slices.Compact(values) {
		pairs = append(pairs, value, Redacted)
	}
	return &Secrets{fields, strings.NewReplacer(pairs...)}
}

// Scrub takes the values of secret arguments out of a text, such as an error.
func Scrub(text, args string, secret []string) string { return NewSecrets(args, secret).Text(text) }

// Text replaces each secret value, plain, quoted or escaped for a URL.
func (s *Secrets) Text(text string) string {
	if s == nil {
		return text
	}
	return s.values.Replace(text)
}

// JSON replaces the fields with secret names, and the secret values wherever else they were copied.
func (s *Secrets) JSON(text string) json.RawMessage {
	if text == "" {
		return nil
	}
	if s == nil && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	if s == nil {
		return json.RawMessage("null")
	}
	parsed, _ := parseArguments([]byte(text)) // what is not JSON comes out as null
	return codec.EncodeOwn(s.redact(parsed.value))
}

func (s *Secrets) redact(value any) any {
	switch value := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, field := range value {
			if slices.Contains(s.fields, name) {
				object[name] = Redacted
			} else {
				object[s.Text(name)] = s.redact(field)
			}
		}
		return object
	case []any:
		for i := range value {
			value[i] = s.redact(value[i])
		}
	case string:
		return s.Text(value)
	case json.Number:
		if s.Text(string(value)) == Redacted {
			return Redacted
		}
	}
	return value
}
