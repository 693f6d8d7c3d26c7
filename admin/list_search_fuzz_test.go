package admin

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/baton/baton/internal/testkit/must"
)

func FuzzAPastedTextFindsItsJobAndNoOther(f *testing.F) {
	f.Add(`smtp: 503 from https://mail.example: column "hired_on": "03/04/2024" is Odd`)
	f.Add(`a: "b c" :: "" · x:`)
	f.Add("<Zoë>\n\\ …")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || len(text) > maxSearch || strings.TrimSpace(text) == "" {
			t.Skip()
		}
		var failed Job
		failed.Error = text
		given := Job{Args: must.Get(json.Marshal(map[string]string{"note": text}))}
		if s := parseSearch(text); !s.finds(&failed) || !s.finds(&given) || s.finds(&Job{}) {
			t.Errorf("%q reads as %q", text, s)
		}
	})
}
