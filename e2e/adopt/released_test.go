//go:build unix

package adopt_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/must"
)

// releases are the commits whose manuals still hold. The clone must have them.
var releases = []string{"404cb8c"}

// missingHelper matches the error for a function that an example took from its package's other tests.
var missingHelper = regexp.MustCompile(`_test\.go:[\d:]+ undefined: [a-z]\w*$`)

// A manual quotes its code from the examples, so these are the programs that it taught.
func TestTheExamplesOfEachReleaseStillBuild(t *testing.T) {
	for _, commit := range releases {
		positions := token.NewFileSet()
		programs := examplesOf(t, commit, positions)
		if programs["examples/first"] == nil || programs["worker"] == nil {
			t.Fatalf("found no examples in %s", commit)
		}
		config := types.Config{
			Importer: checkoutImporter(t, positions, programs),
			Error: func(err error) {
				if !missingHelper.MatchString(err.Error()) {
					t.Errorf("in %s: %v", commit, err)
				}
			},
		}
		for dir, files := range programs {
			_, _ = config.Check(dir, positions, files, nil) // Error has had each one
		}
	}
}

// examplesOf parses a commit's example programs and example tests, by folder. It leaves out the files that no user could have written.
func examplesOf(t *testing.T, commit string, positions *token.FileSet) map[string][]*ast.File {
	git := shell{t: t, dir: checkout}
	example := regexp.MustCompile(`(?m)^(examples/.*|.*/example\w*_test)\.go$`)
	programs := map[string][]*ast.File{}
	for _, name := range example.FindAllString(git.run("git", "ls-tree", "-r", "--name-only", commit), -1) {
		text := git.run("git", "show", commit+":"+name)
		if !strings.Contains(text, modulePath+"/internal/") {
			dir := path.Dir(name)
			programs[dir] = append(programs[dir], must.Get(parser.ParseFile(positions, name, text, 0)))
		}
	}
	return programs
}

// checkoutImporter gives the programs their imports as the checkout compiles them. That is far quicker than building each.
func checkoutImporter(t *testing.T, positions *token.FileSet, programs map[string][]*ast.File) types.Importer {
	list := []string{"list", "-export", "-f", "{{.ImportPath}}={{.Export}}"}
	for _, files := range programs {
		for _, file := range files {
			for _, imported := range file.Imports {
				list = append(list, strings.Trim(imported.Path.Value, `"`))
			}
		}
	}
	compiled := map[string]string{}
	for line := range strings.SplitSeq(shell{t: t, dir: checkout}.run("go", list...), "\n") {
		name, file, _ := strings.Cut(line, "=")
		compiled[name] = file
	}
	return importer.ForCompiler(positions, "gc", func(name string) (io.ReadCloser, error) { return os.Open(compiled[name]) })
}
