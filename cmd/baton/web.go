package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

// passwordVariable is not a flag, because a command line is open to every user of the machine.
const passwordVariable = "BATON_WEB_PASSWORD"

func webCommand() *cobra.Command {
	var config web.Config
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Serve the dashboard and the JSON API",
		Long: "Serve the dashboard. With no password it serves this machine only. To listen on another address, set\n" +
			passwordVariable + " and put it behind a proxy that provides TLS.\n\n" +
			"With a token in " + tokenVariable + ", it also serves the JSON API under /api/v1/.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			listener, err := listen(cmd, &config)
			if err != nil {
				return err
			}
			defer listener.Close()
			return connected(func(cmd *cobra.Command, client *worker.Client, _ []string) error {
				return serveDashboard(cmd, listener, client, config)
			})(cmd, args)
		},
	}
	addListenFlag(cmd)
	cmd.Flags().BoolVar(&config.ReadOnly, "read-only", false, "hide and refuse every action, in the API too")
	cmd.Flags().StringVar(&config.Name, "name", "", "a `name` to show on every page, such as production")
	return cmd
}

func addListenFlag(cmd *cobra.Command) {
	cmd.Flags().String("listen", "127.0.0.1:7117", "`HOST:PORT` to serve on; any but loopback needs $"+passwordVariable)
}

// listen opens the address of --listen, and chooses the authorisation that it needs.
func listen(cmd *cobra.Command, config *web.Config) (net.Listener, error) {
	given, _ := cmd.Flags().GetString("listen") // addListenFlag has defined it
	addr, err := net.ResolveTCPAddr("tcp", given)
	if err != nil {
		return nil, usagef("--listen %q is not a HOST:PORT such as 127.0.0.1:7117: %w", given, err)
	}
	config.Auth = web.Password(os.Getenv(passwordVariable))
	if config.Auth == nil {
		if !addr.IP.IsLoopback() {
			return nil, usagef("--listen %q would let other machines see and delete jobs: set a password in %s, or listen on 127.0.0.1", given, passwordVariable)
		}
		config.Auth = web.Loopback()
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	return listener, nil
}

// serveDashboard serves until the command's context ends.
func serveDashboard(cmd *cobra.Command, listener net.Listener, client *worker.Client, config web.Config) error {
	config.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	dashboard, err := web.New(client, config)
	if err != nil {
		return err
	}
	handler, err := withAPI(dashboard, client, config)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	fmt.Fprintf(cmd.OutOrStdout(), "The dashboard is at http://%s/\n", listener.Addr())
	if apiTokens() != nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "The API is at http://%s/api/v1/\n", listener.Addr())
	}
	select {
	case err := <-failed:
		return err
	case <-cmd.Context().Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = server.Shutdown(ctx) // whatever is slower than that is cut off
	return server.Close()
}
