package supervisor

import (
	"os/exec"
	"time"
)

// process is one copy of the program, with all that it has started.
type process struct {
	cmd      *exec.Cmd
	tree     *tree
	started  time.Time
	stop     chan struct{}
	outdated bool
}

func (s *Supervisor) start() (*process, error) {
	cmd := exec.Command(s.Command[0], s.Command[1:]...)
	cmd.Stdout, cmd.Stderr = s.Stdout, s.Stderr
	cmd.WaitDelay = time.Second // its children may hold a pipe open
	tree, err := startTree(cmd, s.Config)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, tree: tree, started: time.Now(), stop: make(chan struct{})}
	s.Logger.Info("worker started", "pid", p.pid())
	go func() {
		p.watch(s.Config)
		s.exited <- p
	}()
	return p, nil
}

// watch returns once the process and its descendants have gone.
func (p *process) watch(cfg Config) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = p.cmd.Wait() // status reports how it ended
	}()
	defer func() {
		p.tree.destroy()
		<-ended
	}()

	select {
	case <-ended:
	case <-p.stop:
		p.tree.terminate()
	}
	deadline := time.Now().Add(cfg.Grace)
	select {
	case <-ended:
		// Behind a wrapper such as a shell script, the real worker is still there.
		p.tree.drain(deadline)
	case <-time.After(cfg.Grace):
		cfg.Logger.Warn("worker did not stop in time, so it is killed", "pid", p.pid(), "grace", cfg.Grace)
	}
}

func (p *process) pid() int       { return p.cmd.Process.Pid }
func (p *process) status() string { return p.cmd.ProcessState.String() }
