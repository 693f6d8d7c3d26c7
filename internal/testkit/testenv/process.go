package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// patience is how long a process may take to start or to stop on a loaded machine.
const patience = time.Minute

// A Process is a running child. On Linux it dies with its parent.
type Process struct {
	cmd    *exec.Cmd
	output *output
	exited chan struct{}
}

// Start runs cmd and returns once it has printed ready, on either stream. Reading its own word for
// it, rather than dialling a port, never mistakes another server for this one.
func Start(cmd *exec.Cmd, ready string) (*Process, error) {
	p := &Process{
		cmd:    cmd,
		output: &output{awaited: []byte(ready), seen: make(chan struct{})},
		exited: make(chan struct{}),
	}
	cmd.Stdout, cmd.Stderr = p.output, p.output
	cmd.WaitDelay = time.Second // grandchildren may hold the pipe open
	dieWithParent(cmd)

	started := make(chan error)
	go func() {
		defer close(p.exited)
		// To Linux the parent is the thread that forked, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // most of these processes end by a signal
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}

	select {
	case <-p.output.seen:
		return p, nil
	case <-p.exited:
	case <-time.After(patience):
		p.Kill()
	}
	return nil, fmt.Errorf("%s ended (%v) without printing %q:\n%s", cmd.Path, cmd.ProcessState, ready, p.Output())
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns all that the process has printed.
func (p *Process) Output() string { return p.output.String() }

// Exited is closed once the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Signal sends sig and does not wait.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Stop sends sig and waits for the process to end, killing it if it does not.
func (p *Process) Stop(sig os.Signal) {
	if p.Signal(sig) == nil {
		select {
		case <-p.exited:
		case <-time.After(patience):
		}
	}
	p.Kill()
}

// Kill ends the process at once and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has already ended
	<-p.exited
}

// output collects what a process prints, and closes seen when that includes awaited.
type output struct {
	mu      sync.Mutex
	text    bytes.Buffer
	awaited []byte
	found   bool
	seen    chan struct{}
}

func (o *output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text.Write(b)
	if !o.found && bytes.Contains(o.text.Bytes(), o.awaited) {
		o.found = true
		close(o.seen)
	}
	return len(b), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
