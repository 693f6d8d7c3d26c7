// Package must stops a test at an error that it does not expect.
package must

import (
	"testing"
	"time"
)

// OK fails the test if err is not nil.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Get returns a call's result, as in must.Get(os.ReadFile(name)). It panics on an error, because Go
// has no way to pass a test beside the two results of a call.
func Get[T any](value T, err error) T {
	Do(err)
	return value
}

// Do panics if err is not nil. It is for code that has no test at hand.
func Do(err error) {
	if err != nil {
		panic(err)
	}
}

// Eventually polls for a fact that only a server or another process knows, and fails the test after a minute. It
// looks less often as time goes on, so that a short wait ends soon and a long one costs little.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > time.Minute {
			t.Fatalf("timed out waiting until %s", what)
		}
		time.Sleep(min(2*time.Millisecond+waited/20, 100*time.Millisecond))
	}
}
