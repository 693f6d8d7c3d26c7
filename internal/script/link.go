package script

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A Line is one line of Lua, and where it was written.
type Line struct {
	File   string
	Number int
	Text   string
}

// Place names the line for an error.
func (l Line) Place() string { return l.File + ":" + strconv.Itoa(l.Number) }

func linesOf(file, text string) (lines []Line) {
	for line := range strings.Lines(text) {
		lines = append(lines, Line{file, len(lines) + 1, strings.TrimRight(line, "\r\n")})
	}
	return lines
}

// A Program is a script with all that it uses.
type Program struct {
	Name  string
	Lines []Line

	redis *redis.Script
}

// Source is what Redis runs.
func (p *Program) Source() string {
	var source strings.Builder
	for _, line := range p.Lines {
		source.WriteString(line.Text + "\n")
	}
	return source.String()
}

// link puts together, inside the guard, the prelude, the code made from the request and reply, and the script with its libraries.
func (s *Set) link(file string, request, reply reflect.Type) (*Program, error) {
	name, used := s.name+"/"+file, map[string]bool{}
	guard, guardErr := s.expand("lib/guard.lua", used)
	prelude, preludeErr := s.expand("lib/prelude.lua", used)
	body, bodyErr := s.expand(file, used)
	if err := errors.Join(guardErr, preludeErr, bodyErr); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := errors.Join(checkRequest(body, request), checkReply(body, reply), checkKeys(body)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	fillInSingles(body, request)
	if reply.NumField() == 0 {
		body = append(body, linesOf(name+" (its reply)", "return 0")...)
	}
	lines := scopeLibraries(withoutUnusedFunctions(slices.Concat(
		prelude, linesOf(name+" (its request)", requestCode(request)), linesOf(name+" (its reply)", replyCode(reply)), body,
	)))
	lines = slices.Concat(guard, linesOf(name+" (its guard)", "return guarded(function()"), lines, linesOf(name+" (its guard)", "end)"))
	if err := s.fillInConstants(lines); err != nil {
		return nil, err
	}
	program := &Program{Name: name, Lines: lines}
	program.redis = redis.NewScript(program.Source())
	return program, nil
}

// expand reads a file. In place of a "--use" line it puts those of the libraries that are not used yet. Those of an
// indented one end with its block, so a later line gets them again.
func (s *Set) expand(path string, used map[string]bool) (expanded []Line, _ error) {
	lines, err := s.read(path)
	for _, line := range lines {
		libraries, uses := strings.CutPrefix(strings.TrimSpace(line.Text), "--use ")
		if !uses {
			expanded = append(expanded, line)
			continue
		}
		used := used
		if line.Text[0] == ' ' {
			used = maps.Clone(used)
		}
		for library := range strings.FieldsSeq(libraries) {
			if used[library] {
				continue
			}
			used[library] = true
			more, err := s.expand("lib/"+library+".lua", used)
			if err != nil {
				return nil, err
			}
			expanded = append(expanded, more...)
		}
	}
	return expanded, err
}

var constantName = regexp.MustCompile(`\bgo\.[A-Z]\w*`)

func (s *Set) fillInConstants(lines []Line) (err error) {
	for i, line := range lines {
		if !strings.Contains(line.Text, "go.") {
			continue
		}
		lines[i].Text = constantName.ReplaceAllStringFunc(line.Text, func(name string) string {
			text, found := s.constant(strings.TrimPrefix(name, "go."))
			if !found {
				err = fmt.Errorf("%s: there is no %s", line.Place(), name)
			}
			return text
		})
	}
	return err
}

// withoutUnusedFunctions saves Redis the work of making each function anew in every call. A function is
// only used below itself, so one pass upwards finds them all.
func withoutUnusedFunctions(lines []Line) []Line {
	mentioned := map[string]bool{}
	for last := len(lines) - 1; last >= 0; {
		first := last
		if lines[last].Text == "end" { // of a block that starts at the last line with no indent
			first--
			for lines[first].Text == "" || lines[first].Text[0] == ' ' {
				first--
			}
		}
		header, isFunction := strings.CutPrefix(lines[first].Text, "local function ")
		if name, _, _ := strings.Cut(header, "("); isFunction && first < last && !mentioned[name] {
			lines = slices.Delete(lines, first, last+1)
		} else {
			noteNames(mentioned, lines[first:last+1])
		}
		last = first - 1
	}
	return lines
}

func noteNames(names map[string]bool, lines []Line) {
	for _, line := range lines {
		if strings.HasPrefix(strings.TrimSpace(line.Text), "--") {
			continue
		}
		for name := range strings.FieldsFuncSeq(line.Text, isNotPartOfName) {
			names[name] = true
		}
	}
}

func isNotPartOfName(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}
