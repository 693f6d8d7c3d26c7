package testutil_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

// recorder lets a test see that a helper fails the test that it is given.
type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Fatal(args ...any)                 { r.failure = fmt.Sprint(args...); panic(r) }
func (r *recorder) Fatalf(format string, args ...any) { r.Fatal(fmt.Sprintf(format, args...)) }

func TestHelpersFailTheTest(t *testing.T) {
	for want, misuse := range map[string]func(env *testutil.Env, id string){
		"no job reached the end of unit 9": func(env *testutil.Env, _ string) { env.Interrupt(testutil.AfterUnit(9)) },
		`no job reached step "typo"`:       func(env *testutil.Env, _ string) { env.Crash(testutil.AtStep("typo")) },
		`job "0": no such job`:             func(env *testutil.Env, _ string) { env.Status("0") },
		`is ready with 0 done and 0 failed, want dead with 0 and 0 (last error: "")`: func(env *testutil.Env, id string) {
			env.Expect(id, worker.Dead, 0, 0)
		},
	} {
		r := &recorder{TB: t}
		env := testutil.New(r)
		Newsletter.Handle(env.Worker, new(Mailer).Handle)
		id, _ := Newsletter.Enqueue(t.Context(), env.Client, NewsletterArgs{})
		func() {
			defer func() { _ = recover() }()
			misuse(env, id)
		}()
		if !strings.HasSuffix(r.failure, want) {
			t.Errorf("failed with %q, want %q", r.failure, want)
		}
	}
}
