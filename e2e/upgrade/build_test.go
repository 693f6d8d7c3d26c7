//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// releases are the commits whose workers may run beside the checkout's. The clone must hold them.
var releases = []string{"404cb8c"}

// A build is this program, compiled against one version of Baton.
type build struct{ name, path string }

var (
	checkout build
	released []build
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "upgrade")
	if err == nil {
		err = buildAll(dir)
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(dir) // at worst a temporary directory stays
	os.Exit(status)
}

func buildAll(dir string) error {
	checkout = build{"the checkout", filepath.Join(dir, "checkout")}
	if _, err := output(".", "go", "build", "-o", checkout.path, "."); err != nil {
		return err
	}
	for _, commit := range releases {
		b := build{commit, filepath.Join(dir, commit)}
		if err := buildRelease(b); err != nil {
			return err
		}
		released = append(released, b)
	}
	return nil
}

// buildRelease puts this program in the release's own tree, so that it has that release's dependencies.
func buildRelease(b build) error {
	tree, archive := b.path+".tree", b.path+".tar"
	program := filepath.Join(tree, "e2e", "application")
	if err := os.CopyFS(program, os.DirFS(".")); err != nil {
		return err
	}
	if _, err := output("../..", "git", "archive", "-o", archive, b.name); err != nil {
		return fmt.Errorf("this test needs a full clone: %w", err)
	}
	if _, err := output(tree, "tar", "-xf", archive); err != nil {
		return err
	}
	_, err := output(program, "go", "build", "-tags", "released", "-o", b.path, ".")
	return err
}

func output(dir, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return out, nil
}
