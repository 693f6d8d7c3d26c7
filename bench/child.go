package main

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/baton/baton/internal/testkit/testenv"
)

const childVariable = "BATON_BENCH_CHILD"

// children are the parts that this program can play in a process of its own, added by init functions.
var children = map[string]func(args []string) error{}

// runChild plays a part and exits, if this process was started for one.
func runChild() {
	part, ok := children[os.Getenv(childVariable)]
	if !ok {
		return
	}
	if err := part(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// child returns a command that runs children[name].
func child(name string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	cmd := exec.Command(self, args...)
	cmd.Env = append(os.Environ(), childVariable+"="+name)
	if err != nil {
		cmd.Err = err
	}
	return cmd
}

// start runs cmd until the trial ends, and returns once it has printed ready.
func (t *trial) start(cmd *exec.Cmd, ready string) (*testenv.Process, error) {
	p, err := testenv.Start(cmd, ready)
	if err == nil {
		t.cleanup(p.Kill)
	}
	return p, err
}
