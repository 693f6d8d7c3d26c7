package baton_test

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// files returns the text of the repository's files with an ending, by path.
func files(t *testing.T, ending string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if entry != nil && entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ending) {
			return err
		}
		text, err := os.ReadFile(path)
		texts[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

// squeeze drops blank lines and evens out spaces, which gofmt changes with what stands nearby.
func squeeze(code string) string {
	squeezed := "\n"
	for line := range strings.Lines(code) {
		if words := strings.Fields(line); len(words) > 0 {
			squeezed += strings.Join(words, " ") + "\n"
		}
	}
	return squeezed
}

// quotes reports whether a source has the snippet's lines, where "// ..." stands for any.
func quotes(source, snippet string) bool {
	for part := range strings.SplitSeq(snippet, "// ...\n") {
		at := strings.Index(source, "\n"+strings.TrimPrefix(part, "\n"))
		if at < 0 {
			return false
		}
		source = source[at+max(len(part)-1, 0):]
	}
	return true
}

func TestCodeInTheDocsComesFromFilesThatAreCompiled(t *testing.T) {
	var sources []string
	for _, text := range files(t, ".go") {
		sources = append(sources, squeeze(text))
	}
	block, found := regexp.MustCompile("(?s)```go\r?\n(.*?)```"), 0
	for path, text := range files(t, ".md") {
		for _, match := range block.FindAllStringSubmatch(text, -1) {
			found++
			snippet := squeeze(match[1])
			if !slices.ContainsFunc(sources, func(source string) bool { return quotes(source, snippet) }) {
				t.Errorf("%s shows code that no Go file has:\n%s", path, match[1])
			}
		}
	}
	if found == 0 {
		t.Error("found no code in the docs")
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`[^\w\]]\[[^\]\n]*\]\(([^)#:\s]+)(?:#[^)]*)?\)`)
	code := regexp.MustCompile("(?s)```.*?```")
	for path, text := range files(t, ".md") {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, match[1])
			}
		}
	}
}

func TestPackagesImportOnlyFromRowsBelowThemInTheArchitecture(t *testing.T) {
	text, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string]int{}
	for row, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(string(text), -1) {
		for _, name := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cell, -1) {
			rows[name[1]] = row
		}
	}
	if rows["worker"] == 0 {
		t.Fatal("found no table of packages")
	}
	for dir, row := range rows {
		pkg, err := build.ImportDir(dir, 0)
		if err != nil && row > 0 { // the first row names folders of programs
			t.Error(err)
		}
		for _, path := range pkg.Imports {
			if other, ours := strings.CutPrefix(path, "github.com/baton/baton/"); ours && rows[other] <= row && row > 0 {
				t.Errorf("%s imports %s, which is not in a row below it", dir, other)
			}
		}
	}
}
