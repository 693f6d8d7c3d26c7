package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/autoscale"
	gauge "github.com/baton/baton/autoscale/prometheus"
)

func scaleRunCommand() *cobra.Command {
	var (
		pool   = poolFlags{Config: autoscale.Config{Max: 100, Boot: 30 * time.Second, Interval: 5 * time.Second}}
		once   bool
		listen string
	)
	cmd := &cobra.Command{
		Use:   "run [flags] [-- COMMAND [ARG...]]",
		Short: "Run the autoscaler",
		Long: `Decide how many replicas a pool of workers needs, and run COMMAND when that changes.
The count replaces {replicas} in its arguments or, if none has that, follows them.`,
		Example: `  baton scale run --queue imports=30s --max 40 -- kubectl scale deploy/worker --replicas={replicas}
  baton scale run --listen :8080
  baton scale run --once --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := pool.config(cmd)
			switch {
			case err != nil:
				return err
			case len(args) == 0 && listen == "" && !config.DryRun:
				return usagef("nothing would act on the decisions: give a command after --, or --listen, or --dry-run")
			case listen != "" && (once || config.DryRun):
				return usagef("--listen cannot go with --once or --dry-run")
			}
			var target autoscale.Target
			if len(args) > 0 {
				if _, err := exec.LookPath(args[0]); err != nil {
					return fmt.Errorf("cannot run the command: %w", err)
				}
				target = autoscale.Command(args[0], args[1:]...)
			}
			client, err := connect(cmd)
			if err != nil {
				return err
			}
			defer client.Close()
			controller, err := autoscale.New(client, target, config)
			switch {
			case err != nil:
				return err
			case once:
				return scaleOnce(cmd, controller)
			case listen != "":
				return serveScale(cmd, controller, listen)
			}
			return controller.Run(cmd.Context())
		},
	}
	pool.register(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&pool.Pool, "pool", "default", "the pool's `name`; controllers that share it take turns")
	flags.BoolVar(&once, "once", false, "decide once and print the count, as from cron")
	flags.BoolVar(&pool.DryRun, "dry-run", false, "decide, but run no command and record nothing")
	flags.StringVar(&listen, "listen", "", "serve /scale for KEDA and /metrics for Prometheus at this `address`")
	return cmd
}

func scaleOnce(cmd *cobra.Command, controller *autoscale.Controller) error {
	d, err := controller.Once(cmd.Context())
	if errors.Is(err, autoscale.ErrBusy) {
		fmt.Fprintln(cmd.ErrOrStderr(), err) // the work is being done, so cron need not hear of a failure
		return nil
	}
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), d)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%v\n%d\n", d, d.Replicas)
	return err
}

func serveScale(cmd *cobra.Command, controller *autoscale.Controller, address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(gauge.NewCollector(controller))
	mux := http.NewServeMux()
	mux.Handle("GET /scale", controller)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	fmt.Fprintf(cmd.ErrOrStderr(), "Serving /scale and /metrics at http://%s\n", listener.Addr())

	group, ctx := errgroup.WithContext(cmd.Context())
	context.AfterFunc(ctx, func() { _ = server.Close() })
	group.Go(func() error { return controller.Run(ctx) })
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return group.Wait()
}
