package guess

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const secret = "correct horse"

func from(address, forwarded, agent string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.RemoteAddr = address
	r.Header.Set("X-Forwarded-For", forwarded)
	r.Header.Set("User-Agent", agent)
	return r
}

// flood keeps a hundred different guesses in flight for a minute. It returns a function that waits for that, and
// says how many were compared.
func flood(g *Guard, request func(n int64) *http.Request) (wait func() int64) {
	var sent, compared atomic.Int64
	var guessers sync.WaitGroup
	end := time.Now().Add(time.Minute)
	for range 100 {
		guessers.Go(func() {
			for time.Now().Before(end) {
				n := sent.Add(1)
				if errors.Is(g.Check(request(n), fmt.Sprint("guess ", n)), ErrWrong) {
					compared.Add(1)
				}
			}
		})
	}
	return func() int64 {
		guessers.Wait()
		return compared.Load()
	}
}

func mustEnter(t *testing.T, g *Guard, r *http.Request, within time.Duration) {
	t.Helper()
	began := time.Now()
	if err := g.Check(r, secret); err != nil || time.Since(began) > within {
		t.Errorf("the right secret got %v after %v", err, time.Since(began))
	}
}

// apart returns a Guard in which two requests share no slot by chance.
func apart(a, b *http.Request) *Guard {
	for {
		g := NewGuard("another", secret)
		x, y := callerOf(a), callerOf(b)
		if g.slot(x.client) != g.slot(y.client) && (x.address == y.address || g.slot(x.address) != g.slot(y.address)) {
			return g
		}
	}
}

func TestGuessesInParallelAreComparedNoFaster(t *testing.T) {
	for name, c := range map[string]struct {
		request func(n int64) *http.Request
		most    int64
	}{
		"many ports and agents": {func(n int64) *http.Request { return from(fmt.Sprint("192.0.2.1:", n), "", fmt.Sprint(n)) }, 10 + 67},
		"one IPv6 network":      {func(n int64) *http.Request { return from(fmt.Sprintf("[2001:db8::%x]:1", n), "", "") }, 10 + 67},
		"lies before a proxy": {func(n int64) *http.Request {
			return from("10.0.0.1:1", fmt.Sprintf("192.0.2.%d, 192.0.2.1", n%256), "")
		}, 10 + 67},
		"lies about forwarding": {func(n int64) *http.Request { return from("192.0.2.1:1", fmt.Sprint("192.0.2.", n%256), "") }, 5 * (10 + 67)},
	} {
		synctest.Test(t, func(t *testing.T) {
			if compared := flood(NewGuard(secret), c.request)(); compared > c.most || compared < 60 {
				t.Errorf("%s: %d guesses were compared in a minute, want at most %d", name, compared, c.most)
			}
		})
	}
}

func TestAGuesserWhoWillNotWaitLearnsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGuard(secret)
		gone, leave := context.WithCancel(t.Context())
		leave()
		r := from("192.0.2.1:1", "", "").WithContext(gone)
		for n := range 10 {
			if err := g.Check(r, fmt.Sprint(n)); !errors.Is(err, ErrWrong) {
				t.Fatal(err)
			}
		}
		for _, guess := range []string{"wrong", secret} {
			if err := g.Check(r, guess); !errors.Is(err, ErrTooMany) {
				t.Errorf("%q: got %v", guess, err)
			}
		}
	})
}

func TestAFloodDoesNotDelayWhoeverIsElsewhereOrHasBeenRight(t *testing.T) {
	guesser := from("10.0.0.1:1", "192.0.2.1", "guesser")
	for name, c := range map[string]struct {
		holder  *http.Request
		regular bool
	}{
		"another address":           {from("10.0.0.2:1", "", "guesser"), false},
		"behind the same proxy":     {from("10.0.0.1:2", "192.0.2.2", "guesser"), false},
		"a regular at that address": {from("10.0.0.1:2", "192.0.2.1", "billing"), true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := NewGuard(secret)
				if c.regular {
					mustEnter(t, g, c.holder, 0)
				} else {
					g = apart(guesser, c.holder)
				}
				wait := flood(g, func(int64) *http.Request { return guesser })
				time.Sleep(30 * time.Second)
				mustEnter(t, g, c.holder, 0)
				wait()
			})
		})
	}
}

func TestTheRightSecretTakesTheNextTurnAfterABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, r := NewGuard(secret), from("192.0.2.1:1", "", "")
		var guessers sync.WaitGroup
		for n := range 500 {
			guessers.Go(func() { _ = g.Check(r, fmt.Sprint(n)) })
		}
		time.Sleep(100 * time.Millisecond)
		mustEnter(t, g, r, time.Second)
		guessers.Wait()
	})
}

func TestAnOldTokenThatKeepsComingIsSlowedAndDelaysNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, r := NewGuard(secret), from("192.0.2.1:1", "", "")
		began := time.Now()
		for range 100 {
			if err := g.Check(r, "old"); !errors.Is(err, ErrWrong) {
				t.Fatal(err)
			}
		}
		if took := time.Since(began); took != 100*penalty {
			t.Errorf("they took %v", took)
		}
		mustEnter(t, g, r, 0)
	})
}

func TestBeingRightDoesNotRenewTheAllowanceOfWhoeverLooksTheSame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, r := NewGuard(secret), from("192.0.2.1:1", "", "")
		mustEnter(t, g, r, 0)
		wait := flood(g, func(int64) *http.Request { return r })
		for end := time.Now().Add(time.Minute); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
			_ = g.Check(r, secret)
		}
		if compared := wait(); compared > 10+67 {
			t.Errorf("%d guesses were compared", compared)
		}
	})
}
