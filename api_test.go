package baton_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/must"
)

// A publicPackage is the source of one that users can import.
type publicPackage struct {
	positions *token.FileSet
	files     []*ast.File
}

func (p *publicPackage) add(name, text string) {
	p.files = append(p.files, must.Get(parser.ParseFile(p.positions, name, text, parser.SkipObjectResolution)))
}

// internalIn returns the first name from an internal package that a node mentions, or "".
func internalIn(file *ast.File, node ast.Node) string {
	for n := range ast.Preorder(node) {
		selector, ok := n.(*ast.SelectorExpr)
		if !ok {
			continue
		}
		for _, imported := range file.Imports {
			from := must.Get(strconv.Unquote(imported.Path.Value))
			name := path.Base(from)
			if imported.Name != nil {
				name = imported.Name.Name
			}
			if strings.Contains(from, "/internal/") && fmt.Sprint(selector.X) == name {
				return name + "." + selector.Sel.Name
			}
		}
	}
	return ""
}

// leaks returns each place where the documentation would name something internal, directly or by an alias.
func (p *publicPackage) leaks() (found []string) {
	aliases := map[string]string{}
	for _, file := range p.files {
		for n := range ast.Preorder(file) {
			if spec, ok := n.(*ast.TypeSpec); ok && spec.Assign.IsValid() {
				aliases[spec.Name.Name] = internalIn(file, spec.Type)
			}
		}
	}
	for _, file := range p.files {
		for _, node := range documented(file) {
			leak := internalIn(file, node)
			for n := range ast.Preorder(node) {
				if name, ok := n.(*ast.Ident); ok && aliases[name.Name] != "" {
					leak = aliases[name.Name]
				}
			}
			if leak != "" {
				found = append(found, fmt.Sprint(p.positions.Position(node.Pos()), ": ", leak))
			}
		}
	}
	return found
}

// documented returns the parts of a file that go doc shows.
func documented(file *ast.File) (shown []ast.Node) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Name.IsExported() && (decl.Recv == nil || typeName(decl.Recv.List[0].Type).IsExported()) {
				shown = append(shown, decl.Type)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				shown = append(shown, documentedOf(spec)...)
			}
		}
	}
	return shown
}

func documentedOf(spec ast.Spec) (shown []ast.Node) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		if slices.ContainsFunc(spec.Names, (*ast.Ident).IsExported) {
			return []ast.Node{spec}
		}
	case *ast.TypeSpec:
		if !spec.Name.IsExported() {
			return nil
		}
		if spec.TypeParams != nil {
			shown = append(shown, spec.TypeParams)
		}
		switch definition := spec.Type.(type) {
		case *ast.StructType:
			return append(shown, shownFields(definition.Fields)...)
		case *ast.InterfaceType:
			return append(shown, shownFields(definition.Methods)...)
		}
		return append(shown, spec.Type)
	}
	return shown
}

func shownFields(fields *ast.FieldList) (shown []ast.Node) {
	for _, field := range fields.List {
		// Of an embedded type, go doc hides only a plain unexported name.
		name, plain := field.Type.(*ast.Ident)
		embedded := field.Names == nil && (!plain || name.IsExported())
		if embedded || slices.ContainsFunc(field.Names, (*ast.Ident).IsExported) {
			shown = append(shown, field.Type)
		}
	}
	return shown
}

// typeName returns the T of a receiver such as *T[A].
func typeName(receiver ast.Expr) *ast.Ident {
	for n := range ast.Preorder(receiver) {
		if name, ok := n.(*ast.Ident); ok {
			return name
		}
	}
	return nil
}

func TestPublicDocsShowNothingInternal(t *testing.T) {
	private := regexp.MustCompile(`^(cmd|examples|bench|e2e)/|(^|/)(internal|testdata)/|_test\.go$`)
	packages := map[string]*publicPackage{}
	for name, text := range files(t, ".go") {
		if private.MatchString(filepath.ToSlash(name)) {
			continue
		}
		dir := filepath.Dir(name)
		if packages[dir] == nil {
			packages[dir] = &publicPackage{positions: token.NewFileSet()}
		}
		packages[dir].add(name, text)
	}
	if packages["worker"] == nil {
		t.Fatal("found no package worker")
	}
	for _, p := range packages {
		for _, leak := range p.leaks() {
			t.Errorf("%s shows in the documentation", leak)
		}
	}
}

func TestEachWayOfShowingSomethingInternalIsNoticed(t *testing.T) {
	for code, leaks := range map[string]bool{
		"type State = hidden.State":                                    true,
		"type Cursor hidden.Cursor":                                    true,
		"const Ready = hidden.Ready":                                   true,
		"var ErrFull = hidden.ErrFull":                                 true,
		"type Cursor struct{ Key []hidden.Value }":                     true,
		"type Job interface{ hidden.Holder }":                          true,
		"func New[T hidden.Tx]() {}":                                   true,
		"func (*DB[T]) Open(hidden.Options) {}":                        true,
		"type limits = hidden.Limits; type Option func(*limits)":       true,
		"type link[T any] = hidden.Link[T]; type DB struct{ link[T] }": true,
		"type link = hidden.Link; type DB struct{ link }":              false,
		"func Open() { hidden.Open() }":                                false,
	} {
		p := &publicPackage{positions: token.NewFileSet()}
		p.add("p.go", `package p; import "example.com/internal/hidden"; `+code)
		if found := p.leaks(); (found != nil) != leaks {
			t.Errorf("%s: found %v", code, found)
		}
	}
}
