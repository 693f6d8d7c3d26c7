//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/worker"
)

// shortLease is for workers that will be killed. The others have one that no stall of the machine outlasts.
const shortLease = "-lease=4s"

// A fleet is a Redis and a folder, with the processes of two builds that share them.
type fleet struct {
	*testing.T
	old, new build
	dir      string
	flags    []string
	client   *worker.Client
	workers  []*process
}

// eachFleet runs test for every release, on one partition and on several.
func eachFleet(t *testing.T, test func(f *fleet)) {
	t.Parallel()
	for _, old := range released {
		for _, partitions := range []int{1, 4} {
			t.Run(fmt.Sprintf("%s on %d partitions", old.name, partitions), func(t *testing.T) {
				t.Parallel()
				server := redistest.Real(t)
				client, err := worker.NewClient(server.Client(t), worker.Partitions(partitions))
				f := &fleet{T: t, old: old, new: checkout, dir: t.TempDir(), client: client}
				must.OK(f.T, err)
				f.flags = []string{"-redis", server.URL(), "-partitions", strconv.Itoa(partitions), "-dir", f.dir}
				test(f)
			})
		}
	}
}

func (f *fleet) await(what string, done func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

// ask runs a command of a build, and decodes what it prints.
func ask[T any](f *fleet, b build, args ...string) (answer T) {
	f.Helper()
	out, err := output(".", b.path, append(f.flags, args...)...)
	must.OK(f.T, err)
	must.OK(f.T, json.Unmarshal(out, &answer))
	return answer
}

func (f *fleet) enqueue(b build, names ...string) map[string]enqueued {
	f.Helper()
	return ask[map[string]enqueued](f, b, append([]string{"enqueue"}, names...)...)
}

func (f *fleet) status(id string) *worker.Status {
	f.Helper()
	status, err := f.client.Status(f.Context(), id)
	must.OK(f.T, err)
	return status
}

// A process is a worker.
type process struct {
	*testenv.Process
	build build
}

func (f *fleet) start(b build, flags ...string) *process {
	f.Helper()
	cmd := exec.Command(b.path, f.flags...)
	cmd.Args = append(append(cmd.Args, flags...), "work")
	started, err := testenv.Start(cmd, workerReady)
	must.OK(f.T, err)
	p := &process{started, b}
	f.workers = append(f.workers, p)
	f.Cleanup(func() {
		p.Kill()
		if f.Failed() {
			_, log := p.read()
			f.Logf("a worker of %s with %v logged:\n%s", b.name, flags, log)
		}
	})
	return p
}

func (p *process) terminate() { p.Stop(syscall.SIGTERM) }

// read splits the worker's output into its journal, by kind, and the rest.
func (p *process) read() (journal map[string][]entry, log string) {
	journal = map[string][]entry{}
	for line := range strings.Lines(p.Output()) {
		var e entry
		text, isEntry := strings.CutPrefix(line, entryPrefix)
		if isEntry && json.Unmarshal([]byte(text), &e) == nil {
			journal[e.Kind] = append(journal[e.Kind], e)
		} else {
			log += line
		}
	}
	return journal, log
}

func (p *process) ran(kind string) []entry {
	journal, _ := p.read()
	return journal[kind]
}

// ran returns what all workers have run of a kind.
func (f *fleet) ran(kind string) (entries []entry) {
	for _, p := range f.workers {
		entries = append(entries, p.ran(kind)...)
	}
	return entries
}
