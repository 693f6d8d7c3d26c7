package autoscale

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Target sets the number of replicas on some platform.
type Target interface {
	// Scale asks for that many replicas, and need not wait for them. It may be
	// asked for the number that it already has. It must return once ctx ends.
	Scale(ctx context.Context, replicas int) error
}

// TargetFunc makes a function a [Target].
type TargetFunc func(ctx context.Context, replicas int) error

// Scale calls f.
func (f TargetFunc) Scale(ctx context.Context, replicas int) error { return f(ctx, replicas) }

// Command returns a target that runs a program, with no shell. The count
// replaces {replicas} in the arguments or, if none has that, follows them.
func Command(name string, args ...string) Target {
	const placeholder = "{replicas}"
	if !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, placeholder) }) {
		args = append(slices.Clip(args), placeholder)
	}
	return TargetFunc(func(ctx context.Context, replicas int) error {
		cmd := exec.CommandContext(ctx, name)
		for _, arg := range args {
			cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, placeholder, strconv.Itoa(replicas)))
		}
		cmd.WaitDelay = time.Second // its children may hold the pipe open
		output, err := cmd.CombinedOutput()
		if err == nil {
			return nil
		}
		// The arguments stay out of the error, since they may hold a token.
		if last := bytes.TrimSpace(output[max(len(output)-500, 0):]); len(last) > 0 {
			return fmt.Errorf("%s: %w: %s", name, err, last)
		}
		return fmt.Errorf("%s: %w", name, err)
	})
}
