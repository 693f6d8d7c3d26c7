package main

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/cmd/baton/internal/supervisor"
)

func superviseCommand() *cobra.Command {
	var (
		pool  = poolFlags{Config: autoscale.Config{Max: 8, Boot: 2 * time.Second, Interval: time.Second}}
		grace time.Duration
	)
	cmd := &cobra.Command{
		Use:   "supervise [flags] -- COMMAND [ARG...]",
		Short: "Run worker processes on this machine, as many as the work needs",
		Long: `Run copies of a worker program, restart those that end, and scale them with the work.
SIGHUP replaces them one by one. SIGTERM and SIGINT are passed on as SIGTERM,
and a second SIGINT makes the workers skip their wait.`,
		Example: "  baton supervise --min 1 --max 8 -- ./myworker",
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := pool.config(cmd)
			switch {
			case err != nil:
				return err
			case len(args) == 0:
				return usagef("give the worker's command after --")
			case grace <= 0:
				return usagef("--grace is %v: it must be above zero", grace)
			}
			config.Max = min(config.Max, supervisor.MaxProcesses)
			s, err := supervisor.New(supervisor.Config{
				Command: args, Grace: grace, Settle: config.Boot,
				Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), Logger: config.Logger,
			}, config.Min)
			if err != nil {
				return err
			}
			if config.Min == config.Max {
				supervise(cmd.Context(), s)
				return nil
			}

			client, err := connect(cmd)
			if err != nil {
				return err
			}
			defer client.Close()
			config.Pool = cmp.Or(config.Pool, localPool(args, pool.queues))
			controller, err := autoscale.New(client, s, config)
			if err != nil {
				return err
			}
			var scaling sync.WaitGroup
			defer scaling.Wait()
			scaling.Go(func() { keepScaling(cmd.Context(), controller, config) })
			supervise(cmd.Context(), s)
			return nil
		},
	}
	pool.register(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&pool.Pool, "pool", "", "the pool's `name` in the dashboard (default from the host and command)")
	flags.DurationVar(&grace, "grace", 30*time.Second, "how long a worker may take to stop before it is killed")
	return cmd
}

// localPool is a name that lasts through a restart, and that no other supervisor shares.
func localPool(command, queues []string) string {
	host, _ := os.Hostname()
	dir, _ := os.Getwd()
	return fmt.Sprintf("%.64s/%.32s-%08x", host, filepath.Base(command[0]), crc32.ChecksumIEEE(fmt.Append(nil, dir, command, queues)))
}

// supervise runs s until ctx ends, and gives it the signals that are its business.
func supervise(ctx context.Context, s *supervisor.Supervisor) {
	// The first SIGTERM ends ctx. This channel, which nothing reads, keeps the others from killing the process.
	terms := make(chan os.Signal, 1)
	signal.Notify(terms, syscall.SIGTERM)
	defer signal.Stop(terms)
	received := make(chan os.Signal, 4)
	signal.Notify(received, syscall.SIGHUP, os.Interrupt)
	var relay sync.WaitGroup
	relay.Go(func() {
		interrupted := false
		for sig := range received {
			switch {
			case sig == syscall.SIGHUP:
				s.Replace()
			case interrupted:
				s.Hurry()
			default:
				interrupted = true // it ends ctx
			}
		}
	})
	s.Run(ctx)
	signal.Stop(received)
	close(received)
	relay.Wait()
}

// keepScaling outlasts an unknown queue, which on a new Redis is any queue until the first worker is up.
func keepScaling(ctx context.Context, controller *autoscale.Controller, config autoscale.Config) {
	for wait := config.Boot; ; wait = min(2*wait, max(time.Minute, 2*config.Boot)) {
		err := controller.Run(ctx)
		if err != nil && wait > config.Boot {
			config.Logger.Error("not scaling", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}
