package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "baton",
		Short:         "Look at and act on Baton's background jobs",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = cmp.Or(build.Main.Version, "(devel)")
	}
	addSharedFlags(root)
	root.AddCommand(queuesCommand(), tenantsCommand(), jobsCommand(), enqueueCommand(), workersCommand(), statsCommand(), limitsCommand(), doctorCommand())
	root.AddCommand(
		eraseCommand(),
		incidentsCommand(),
		alertsCommand(),
		recurringCommand(),
		scaleCommand(),
		superviseCommand(),
		webCommand(),
		demoCommand(),
	)
	return root
}

// execute runs one command line and returns its exit code.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra reads os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false
	prepare(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(plainLines{stderr}, "baton:", err)
	if started && !errors.As(err, new(usageError)) && !errors.Is(err, admin.ErrInvalid) {
		return exitFailure
	}
	fmt.Fprintf(stderr, "See '%s --help'.\n", cmd.CommandPath())
	return exitUsage
}

// prepare makes cmd and everything under it set *started on running: an error
// before that point is cobra refusing the command line.
func prepare(cmd *cobra.Command, started *bool) {
	if !cmd.Runnable() {
		cmd.Args, cmd.RunE = cobra.ArbitraryArgs, runGroup
	}
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		prepare(sub, started)
	}
}

// runGroup runs a command that only holds others. Left to itself, cobra
// answers a mistyped subcommand with help and success.
func runGroup(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return usagef("unknown command %q: did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return usagef("unknown command %q", args[0])
}

// usageError is a fault in the command line that a command finds for itself.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}
