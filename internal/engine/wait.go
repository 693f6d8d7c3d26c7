package engine

import (
	"sync"
	"time"
)

// A wakeup wakes one goroutine. Those that it has not yet received count as one.
type wakeup chan struct{}

func newWakeup() wakeup { return make(wakeup, 1) }

func (w wakeup) send() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// await reports whether done was ready before quit was, and within the limit.
func (in *instance) await(done, quit <-chan struct{}, limit time.Duration) bool {
	expired := newWakeup()
	defer in.clock.AfterFunc(limit, expired.send).Stop()
	select {
	case <-done:
		return true
	case <-quit:
	case <-expired:
	}
	return false
}

func (in *instance) since(t time.Time) time.Duration { return in.clock.Now().Sub(t) }

func whenDone(group *sync.WaitGroup) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	return done
}
