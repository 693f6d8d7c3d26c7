//go:build unix

package supervisor

import (
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// guardScript outlives a supervisor that is killed. It reads a process group's
// ID and waits for the end of its input, which only that death brings. Then it
// stops the group as the supervisor would have. Linux's parent-death signal
// would reach no grandchild, and do nothing about a process that ignores it.
const guardScript = `
read group || exit
read never
kill -s TERM -- "-$group" || exit
left=$1
while [ "$left" -gt 0 ]; do
	sleep 1
	kill -s 0 -- "-$group" || exit
	left=$((left - 1))
done
kill -s KILL -- "-$group"
`

// tree is a process group. Being apart from the supervisor's, it does not get
// the terminal's Ctrl-C, so the supervisor alone decides when a worker hurries.
type tree struct {
	leader *os.Process
	guard  *exec.Cmd
}

func startTree(cmd *exec.Cmd, cfg Config) (*tree, error) {
	t := new(tree)
	lifeline, err := t.startGuard(cfg.Grace)
	if err != nil {
		// An image with no shell is a container, whose processes end with it.
		cfg.Logger.Warn("this worker would outlive a supervisor that is killed", "error", err)
		lifeline = io.Discard
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.dismissGuard()
		return nil, err
	}
	t.leader = cmd.Process
	fmt.Fprintln(lifeline, t.leader.Pid)
	return t, nil
}

func (t *tree) startGuard(grace time.Duration) (io.Writer, error) {
	guard := exec.Command("/bin/sh", "-c", guardScript, "baton-guard", strconv.Itoa(int(math.Ceil(grace.Seconds()))))
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := guard.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	t.guard = guard
	return lifeline, nil
}

func (t *tree) dismissGuard() {
	if t.guard != nil {
		_ = t.guard.Process.Kill()
		_ = t.guard.Wait()
	}
}

// terminate signals the leader alone, so that the programs which a job has
// started can finish their work.
func (t *tree) terminate() { _ = t.leader.Signal(syscall.SIGTERM) }

// interruptsToHurry is two, because the SIGTERM that came before does not count.
const interruptsToHurry = 2

// interrupt signals the group only once its leader has gone: a wrapper that
// passes signals on would otherwise double them, and a third kills a worker.
func (t *tree) interrupt() {
	if err := t.leader.Signal(syscall.SIGINT); err != nil {
		t.signalGroup(syscall.SIGINT)
	}
}

// drain stops what the leader has left behind, and waits for it until the deadline.
func (t *tree) drain(deadline time.Time) {
	for sig := syscall.SIGTERM; t.signalGroup(sig) && time.Now().Before(deadline); sig = 0 {
		time.Sleep(20 * time.Millisecond)
		// When the supervisor is a container's first process, these are its to reap.
		_, _ = syscall.Wait4(-t.leader.Pid, nil, syscall.WNOHANG, nil)
	}
}

func (t *tree) destroy() {
	t.signalGroup(syscall.SIGKILL)
	t.dismissGuard()
}

// signalGroup reports whether the group has any process left.
func (t *tree) signalGroup(sig syscall.Signal) bool {
	return syscall.Kill(-t.leader.Pid, sig) == nil
}
