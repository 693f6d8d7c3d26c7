package baton_test

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/table/locale"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/worker"
)

// constants returns the values of a package's constants of a string type, sorted.
func constants(t *testing.T, dir, typeName string) (values []string) {
	t.Helper()
	for _, name := range must.Get(filepath.Glob(filepath.Join(dir, "*.go"))) {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		for n := range ast.Preorder(must.Get(parser.ParseFile(token.NewFileSet(), name, nil, 0))) {
			spec, ok := n.(*ast.ValueSpec)
			if !ok || len(spec.Values) != 1 {
				continue
			}
			of, _ := spec.Type.(*ast.Ident)
			if value, ok := spec.Values[0].(*ast.BasicLit); ok && of.String() == typeName {
				values = append(values, must.Get(strconv.Unquote(value.Value)))
			}
		}
	}
	if values == nil {
		t.Fatalf("%s has no constants of type %s", dir, typeName)
	}
	slices.Sort(values)
	return values
}

// The public ones are spelled out, so that their documentation shows values and no internal names.
func TestPublicConstantsAreTheInternalOnes(t *testing.T) {
	for _, c := range []struct {
		dir, name, internalDir, internalName string
		onlyPublic                           []string
	}{
		{"iteration", "StopReason", "internal/run", "Reason", []string{"error"}},
		{"iteration", "ColumnType", "internal/table/column", "Type", nil},
		{"sqldb", "Dialect", "internal/sqlstore", "Dialect", nil},
	} {
		want := append(constants(t, c.internalDir, c.internalName), c.onlyPublic...)
		slices.Sort(want)
		if got := constants(t, c.dir, c.name); !slices.Equal(got, want) {
			t.Errorf("the values of %s.%s are %q, want %q", c.dir, c.name, got, want)
		}
	}
	orders := []locale.Order{locale.Order(iteration.DayFirst), locale.Order(iteration.MonthFirst), locale.Order(iteration.YearFirst)}
	if !slices.Equal(orders, []locale.Order{locale.DayFirst, locale.MonthFirst, locale.YearFirst}) {
		t.Errorf("the values of iteration.Order are %v", orders)
	}
	if admin.Redacted != job.Redacted {
		t.Errorf("admin.Redacted is %q, want %q", admin.Redacted, job.Redacted)
	}
}

func TestPackageWorkerNamesEveryStateOfTheTable(t *testing.T) {
	var want []string
	for _, state := range job.States() {
		want = append(want, string(state))
	}
	slices.Sort(want)
	if got := constants(t, "worker", "State"); !slices.Equal(got, want) {
		t.Errorf("the values of worker.State are %q, want %q", got, want)
	}
}

func TestPackageAdminNamesEveryActionOfTheTable(t *testing.T) {
	var want []string
	for _, action := range job.Actions() {
		want = append(want, cmp.Or(map[job.Action]string{job.Reschedule: "run-now"}[action], string(action)))
	}
	slices.Sort(want)
	if got := constants(t, "admin", "Action"); !slices.Equal(got, want) {
		t.Errorf("the values of admin.Action are %q, want %q", got, want)
	}
}

func TestAClientHasAMethodForEveryActionOfTheTable(t *testing.T) {
	for _, action := range job.Actions() {
		name := strings.ToUpper(string(action[:1])) + string(action[1:])
		if action == job.Skip {
			name = "SkipUnit"
		}
		if _, ok := reflect.TypeFor[*worker.Client]().MethodByName(name); !ok {
			t.Errorf("worker.Client has no method %s", name)
		}
	}
}
