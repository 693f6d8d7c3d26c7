package engine

import (
	"slices"
	"sync"
)

// slots shares an instance's concurrency among its sessions. Sessions that want slots stand in line, so
// that a busy partition cannot keep those that its own jobs free.
//
// A suspect is a job that was running when its process died. A worker runs one at a time, so that another
// crash shows which is to blame. The right to run one is handed out with the slots.
type slots struct {
	mu          sync.Mutex
	free        int
	line        []*session
	suspectBusy bool
}

// take returns up to limit slots, and whether one of them may go to a suspect. If it has none to give,
// the session is woken when it has.
func (s *slots) take(by *session, limit int) (n int, suspect bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.line, by) {
		s.line = append(s.line, by)
	}
	if s.free == 0 || s.line[0] != by {
		return 0, false
	}
	n = min(s.free, limit)
	s.free -= n
	s.line = slices.Delete(s.line, 0, 1)
	suspect = !s.suspectBusy
	s.suspectBusy = true
	s.wakeNext()
	return n, suspect
}

// reclaim takes back up to n slots that a session gave up while Redis was slow to answer.
func (s *slots) reclaim(n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	n = min(n, s.free)
	s.free -= n
	return n
}

// reclaimSuspect does the same for the right to run a suspect.
func (s *slots) reclaimSuspect() (got bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	got = !s.suspectBusy
	s.suspectBusy = true
	return got
}

// put gives back n slots, and perhaps the right to run a suspect.
func (s *slots) put(n int, suspect bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free += n
	s.suspectBusy = s.suspectBusy && !suspect
	s.wakeNext()
}

// leave takes a session out of the line, so that nobody waits behind one that cannot act.
func (s *slots) leave(by *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.line = slices.DeleteFunc(s.line, func(other *session) bool { return other == by })
	s.wakeNext()
}

func (s *slots) wakeNext() {
	if s.free > 0 && len(s.line) > 0 {
		s.line[0].wakeExchange.send()
	}
}
