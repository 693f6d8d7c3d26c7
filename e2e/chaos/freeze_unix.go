//go:build unix

package main

import (
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/baton/baton/internal/testkit/testenv"
)

func freeze(p *testenv.Process, lasting time.Duration) error {
	err := p.Signal(syscall.SIGSTOP)
	if errors.Is(err, os.ErrProcessDone) {
		return nil // the seat reports that when it is next filled
	}
	time.Sleep(lasting)
	return errors.Join(err, p.Signal(syscall.SIGCONT))
}
