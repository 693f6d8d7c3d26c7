package admin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A search is what someone typed, in lower case. A job must have all of its terms.
type search []term

// A term is a word or a quoted phrase, which may follow the name of where to look for it.
type term struct {
	name, value string
	typed       string // both together, for a text that only looks like a name and a value, such as "smtp: 451"
}

// A limit key is shown as company=acme, and a phone types curly quotes.
var termPattern = regexp.MustCompile(`(?:"?([\pL\pN_.-]+)"?(?::\s*|=))?(?:"([^"]+)"|“([^”]+)”|(\S+))`)

// parseSearch also reads a line that was copied from a list, which has dots between its arguments and may be cut short.
func parseSearch(text string) (s search) {
	text = strings.ToLower(strings.TrimSpace(text))
	for piece := range strings.SplitSeq(strings.TrimSuffix(text, "…"), " · ") {
		for _, found := range termPattern.FindAllStringSubmatch(piece, -1) {
			s = append(s, term{name: found[1], value: found[2] + found[3] + withoutColon(found[4]), typed: found[0]})
		}
	}
	if s == nil && text != "" {
		return search{{value: text}} // or it would find every job
	}
	return s
}

// withoutColon makes a word of a name that has no value after it.
func withoutColon(word string) string {
	if len(word) == 1 {
		return word
	}
	return strings.TrimSuffix(word, ":")
}

// finds searches what is shown rather than what is stored, or a secret could be guessed letter by letter.
func (s search) finds(job *Job) bool {
	if s == nil {
		return true
	}
	in := newSearched(job)
	return !slices.ContainsFunc(s, func(t term) bool { return !in.has(t) })
}

// searched is one job's texts, in lower case.
type searched struct {
	job   *Job
	facts [][2]string // each a name and a text
	args  string
	tree  any // the arguments decoded, once a term needs that
}

func newSearched(job *Job) *searched {
	in := &searched{job: job, args: strings.ToLower(string(job.Args))}
	in.facts = [][2]string{{"error", job.Error}, {"kind", job.Kind}, {"queue", job.Queue}, {"tenant", job.Tenant}}
	for _, tag := range job.Tags {
		in.facts = append(in.facts, [2]string{"tag", tag})
	}
	for i := range in.facts {
		in.facts[i][1] = strings.ToLower(in.facts[i][1])
	}
	return in
}

func (in *searched) has(t term) bool {
	return in.hasIn(t.name, t.value) || t.name != "" && in.hasIn("", t.typed)
}

// hasIn looks for a value under a name or, with none, anywhere.
func (in *searched) hasIn(name, value string) bool {
	within := func(place string) bool { return name == "" || name == place }
	// Only a whole ID counts, since a part of one turns up by chance.
	if within("id") && value == in.job.ID || within("parent") && value == in.job.Parent {
		return true
	}
	inFact := func(fact [2]string) bool { return within(fact[0]) && contains(fact[1], value) }
	return slices.ContainsFunc(in.facts, inFact) || in.hasInArgs(name, value)
}

func (in *searched) hasInArgs(name, value string) bool {
	asJSON := value
	if name != "" {
		asJSON = `"` + name + `":` + value
	}
	if contains(in.args, asJSON) {
		return true
	}
	if !strings.Contains(in.args, `\`) && (name == "" || !strings.Contains(in.args, value)) {
		return false // with no escapes, decoding would show nothing new
	}
	if in.tree == nil {
		decoder := json.NewDecoder(bytes.NewReader(in.job.Args))
		decoder.UseNumber()
		_ = decoder.Decode(&in.tree) // a job is shown with valid JSON or none
	}
	return treeHas(in.tree, name, value)
}

// treeHas looks for a value anywhere below a field of that name, at any depth.
func treeHas(tree any, name, value string) bool {
	switch tree := tree.(type) {
	case map[string]any:
		for field, below := range tree {
			if treeHas(below, name, value) || strings.EqualFold(field, name) && treeHas(below, "", value) {
				return true
			}
		}
		return false
	case []any:
		return slices.ContainsFunc(tree, func(below any) bool { return treeHas(below, name, value) })
	case nil:
		return false
	}
	return name == "" && contains(strings.ToLower(fmt.Sprint(tree)), value)
}

// contains is [strings.Contains], except that a number is not found inside a longer one, or in an escape such as \u003c.
func contains(text, part string) bool {
	splitsNumber := func(at int) bool { return at > 0 && at < len(text) && isDigit(text[at-1]) && isDigit(text[at]) }
	for from := 0; from < len(text); from++ {
		i := strings.Index(text[from:], part)
		if i < 0 {
			return false
		}
		from += i
		inEscape := strings.HasSuffix(text[:from], `\u`) && isDigit(text[from])
		if !inEscape && !splitsNumber(from) && !splitsNumber(from+len(part)) {
			return true
		}
	}
	return false
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
