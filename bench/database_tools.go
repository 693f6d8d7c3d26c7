package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"github.com/baton/baton/internal/testkit/testenv"
)

// output runs cmd to its end, or the trial's, and returns its standard output.
func (t *trial) output(cmd *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := t.launch(cmd); err != nil {
		return nil, err
	}
	if err := cmd.Wait(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%.2000s%.2000s", cmd.Path, err, &stderr, &stdout)
	}
	return stdout.Bytes(), nil
}

// launch starts cmd, which the caller must wait for, and kills it if the trial ends first.
func (t *trial) launch(cmd *exec.Cmd) error {
	err := cmd.Start()
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is %w", cmd.Path, testenv.ErrNotInstalled)
	}
	if err == nil {
		context.AfterFunc(t.ctx, func() { _ = cmd.Process.Kill() }) // fails only if it has ended
	}
	return err
}

// psql returns a command that runs statements in turn.
func psql(d database, statements ...string) *exec.Cmd {
	program := "psql"
	if paths, _ := filepath.Glob("/usr/lib/postgresql/*/bin/psql"); len(paths) > 0 {
		program = paths[len(paths)-1] // Debian's psql is a Perl script that starts this one
	}
	args := []string{"--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--dbname=" + d.DSN}
	for _, statement := range statements {
		args = append(args, "--command="+statement)
	}
	cmd := exec.Command(program, args...)
	cmd.Env = append(cmd.Environ(), "LC_ALL=C", "PGCLIENTENCODING=UTF8")
	return cmd
}

// timePsql goes by psql's own clock, which leaves out its start and its connecting.
func timePsql(t *trial, d database, statements ...string) (took time.Duration, err error) {
	output, err := t.output(psql(d, append([]string{`\timing on`}, statements...)...))
	if err != nil {
		return 0, err
	}
	times := regexp.MustCompile(`Time: ([\d.]+) ms`).FindAllSubmatch(output, -1)
	if len(times) != len(statements) {
		return 0, fmt.Errorf("psql timed %d of %d statements:\n%s", len(times), len(statements), output)
	}
	for _, match := range times {
		one, err := time.ParseDuration(string(match[1]) + "ms")
		if err != nil {
			return 0, err
		}
		took += one
	}
	return took, nil
}

func copyInto(table string, f employeeFile) string {
	return fmt.Sprintf(`\copy %s FROM '%s' (FORMAT csv, HEADER, FORCE_NOT_NULL (note))`, table, f.path())
}
