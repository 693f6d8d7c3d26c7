package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/baton/baton/internal/testkit/testenv"
)

// A seat is one place in the fleet, which a new worker process takes whenever the last has gone.
type seat struct {
	*network
	round    *round
	config   workerConfig
	number   int
	started  int
	occupant *testenv.Process
}

func (r *round) newSeat(number int) (*seat, error) {
	n, err := r.newNetwork()
	if err != nil {
		return nil, err
	}
	s := &seat{network: n, round: r, number: number, config: workerConfig{
		Dir: r.dir, Route: n.route, StoreFault: filepath.Join(r.dir, fmt.Sprint("store-fault-", number)),
		Durable: number == 0 && r.topology != "single",
	}}
	if err := s.fill(); err != nil {
		n.close()
		return nil, err
	}
	return s, nil
}

func (s *seat) fill() error {
	s.started++
	s.config.Name = fmt.Sprintf("worker-%d-%d", s.number, s.started)
	config, _ := json.Marshal(s.config) // only text
	program, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(program)
	cmd.Env = append(os.Environ(), workerVariable+"="+string(config))
	s.occupant, err = testenv.Start(cmd, workerReady)
	return err
}

// end stops the worker with a signal, and notes if it had crashed, or did not stop cleanly.
func (s *seat) end(sig syscall.Signal) {
	select {
	case <-s.occupant.Exited():
		s.round.journal.add(event{What: died, Process: s.config.Name, Detail: s.occupant.Output()})
		return
	default:
	}
	if s.occupant.Stop(sig); sig == syscall.SIGKILL {
		s.round.journal.add(event{What: killed, Process: s.config.Name})
	} else if !strings.Contains(s.occupant.Output(), workerStopped) {
		s.round.journal.add(event{What: died, Process: s.config.Name, Detail: s.occupant.Output()})
	}
}

func (s *seat) close() {
	if s.occupant != nil {
		s.occupant.Kill()
	}
	s.network.close()
}

func (s *seat) faults() []fault {
	replace := func(sig syscall.Signal) func(dice) error {
		return func(dice) error { s.end(sig); return s.fill() }
	}
	freezeFor := func(least, most time.Duration) func(dice) error {
		return func(d dice) error { return freeze(s.occupant, d.between(least, most)) }
	}
	return append(s.network.faults(),
		fault{"SIGTERM", replace(syscall.SIGTERM)},
		fault{"SIGTERM", replace(syscall.SIGTERM)},
		fault{"SIGKILL", replace(syscall.SIGKILL)},
		fault{"SIGSTOP", freezeFor(lease/10, lease/2)},
		fault{"SIGSTOP past the lease", freezeFor(lease+lease/8, lease+time.Second)},
		fault{"store errors", s.breakStore},
	)
}

func (s *seat) breakStore(d dice) error {
	err := os.WriteFile(s.config.StoreFault, nil, 0o600)
	time.Sleep(d.between(500*time.Millisecond, 2*time.Second))
	return errors.Join(err, os.Remove(s.config.StoreFault))
}
