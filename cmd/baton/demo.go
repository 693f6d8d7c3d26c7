package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/baton/internal/demo"
	"github.com/baton/baton/web"
)

func demoCommand() *cobra.Command {
	var open bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Open the dashboard on an embedded Redis, with live sample jobs",
		Long: "Open the dashboard on an embedded Redis, with live sample jobs and made-up history. Its workers are\n" +
			"replaced every minute, as in a deploy. It ignores --redis and $REDIS_URL, and keeps nothing.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config := web.Config{Name: "demo"}
			listener, err := listen(cmd, &config)
			if err != nil {
				return err
			}
			defer listener.Close()
			fleet, err := demo.Start(cmd.Context())
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Sample jobs are running. Try also: baton queues --redis %s\n", fleet.URL)
			if open && isTerminal(cmd.OutOrStdout()) {
				go browse("http://" + listener.Addr().String() + "/")
			}
			cmd.SetContext(fleet.Context())
			return errors.Join(serveDashboard(cmd, listener, fleet.Client, config), fleet.Stop())
		},
	}
	addListenFlag(cmd)
	cmd.Flags().BoolVar(&open, "open", true, "open a browser, when run in a terminal")
	return cmd
}

// browse may fail, since the address is printed too.
func browse(url string) {
	opener := map[string]string{"darwin": "open", "windows": "explorer"}[runtime.GOOS]
	_ = exec.Command(cmp.Or(opener, "xdg-open"), url).Run()
}
