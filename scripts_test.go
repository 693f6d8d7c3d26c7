package baton_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/internal/alerts"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/saved"
	"github.com/baton/baton/internal/scaling"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/selection"
	"github.com/baton/baton/internal/stats"
	"github.com/baton/baton/internal/tasks"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/testenv"
)

// programs links every script, which fails for one that disagrees with its Go.
func programs(t *testing.T) (all []*script.Program) {
	t.Helper()
	for _, set := range []*script.Set{script.Lua, queue.Lua, saved.Lua, selection.Lua, stats.Lua, tasks.Lua, alerts.Lua, scaling.Lua} {
		linked, err := set.Programs()
		must.OK(t, err)
		all = append(all, linked...)
	}
	return all
}

func TestEveryLineOfLuaIsInAScriptThatIsBesideItsGo(t *testing.T) {
	linked := map[string]bool{}
	for _, program := range programs(t) {
		if _, err := os.Stat(filepath.Join("internal", strings.TrimSuffix(program.Name, "lua")+"go")); err != nil {
			t.Error(err)
		}
		for _, line := range program.Lines {
			linked["internal/"+line.Place()] = true
		}
	}
	for path, text := range files(t, ".lua") {
		for i, line := range strings.Split(text, "\n") {
			line = strings.TrimSpace(line)
			if place := fmt.Sprint(filepath.ToSlash(path), ":", i+1); line != "" && !strings.HasPrefix(line, "--") && !linked[place] {
				t.Errorf("no script uses %s: %s", place, line)
				break
			}
		}
	}
}

func TestScriptsUseOnlyTheFieldsOfTheGoRecord(t *testing.T) {
	fields := []string{"id"} // which is a record's key
	for _, f := range reflect.VisibleFields(reflect.TypeFor[job.Meta]()) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		fields = append(fields, name)
	}
	use, found := regexp.MustCompile(`\b(?:job|holder|twin|newcomer)\.(\w+)`), 0
	for path, text := range files(t, ".lua") {
		for _, match := range use.FindAllStringSubmatch(regexp.MustCompile(`--.*`).ReplaceAllString(text, ""), -1) {
			found++
			if !slices.Contains(fields, match[1]) {
				t.Errorf("%s uses %s, which job.Meta lacks", path, match[0])
			}
		}
	}
	if found == 0 {
		t.Error("found no use of a record")
	}
}

func TestScriptsSpellNoStateOrActionThemselves(t *testing.T) {
	var words []string
	for _, state := range job.States() {
		words = append(words, string(state))
	}
	for _, action := range job.Actions() {
		words = append(words, string(action))
	}
	spelled := regexp.MustCompile(`.{0,8}'(` + strings.Join(words, "|") + `)'`)
	for path, text := range files(t, ".lua") {
		for _, match := range spelled.FindAllString(text, -1) {
			if !strings.HasPrefix(match, "base .. ") { // a key may have the same name
				t.Errorf("%s has %s: use the constant, such as go.Dead", path, match)
			}
		}
	}
}

// A library is whole only once it is linked, so that is what the linter reads.
func TestScriptsPassLuacheck(t *testing.T) {
	luacheck, err := exec.LookPath("luacheck")
	if err != nil {
		testenv.Skip(t, err)
	}
	dir, all := t.TempDir(), programs(t)
	for i, program := range all {
		must.OK(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".lua")), []byte(program.Source()), 0o600))
	}
	// 581 is about "not (x == y)", which the linker makes of a negated field.
	cmd := exec.Command(luacheck, ".", "--ignore=581", "--formatter=plain", "--codes", "--no-max-line-length", "--std=lua51",
		"--read-globals", "redis", "cjson", "KEYS", "--globals", "ARGV")
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	warnings := regexp.MustCompile(`(?m)^(?:\./)?(\d+)\.lua:(\d+):\d+: (.*)$`).FindAllStringSubmatch(string(output), -1)
	if err != nil && warnings == nil {
		t.Fatalf("%v\n%s", err, output)
	}

	// That a variable is unused counts only if a person wrote it, and it is so in every script that has it.
	scripts, counts := map[string]int{}, map[[2]string]int{}
	for _, program := range all {
		for _, line := range program.Lines {
			scripts[line.Place()]++
		}
	}
	for _, w := range warnings {
		line := all[must.Get(strconv.Atoi(w[1]))].Lines[must.Get(strconv.Atoi(w[2]))-1]
		counts[[2]string{line.Place(), w[3]}]++
	}
	unused := regexp.MustCompile(`^\(W(211|212|221|231|241|311|321|341)\)`)
	for warning, count := range counts {
		if place, text := warning[0], warning[1]; !unused.MatchString(text) || count == scripts[place] && strings.Contains(place, ".lua:") {
			t.Errorf("%s: %s", place, text)
		}
	}
}
