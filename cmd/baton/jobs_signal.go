package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

func jobsSignalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "signal ID NAME JSON",
		Short: "Send a job the signal that it awaits",
		Long: `Send a job the signal that it awaits. 'baton jobs show ID' gives its name, and a value to fill in.

JSON is the signal's value, or - to read that from standard input.`,
		Example:           `  baton jobs signal 1mb7s3bww0xexzej4wxa9800 confirm '{"approved": true}'`,
		Args:              cobra.ExactArgs(3),
		ValidArgsFunction: firstOnly(completing(someJobs)),
	}
	early := cmd.Flags().Bool("early", false, "send it although the job does not await it yet; the job keeps it until it does")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, args []string) error {
		id, name := args[0], args[1]
		value, err := readJSON(cmd.InOrStdin(), "the value", args[2])
		if err != nil {
			return err
		}
		status, err := a.Client().Status(cmd.Context(), id)
		if err != nil {
			return err
		}
		if !*early {
			if err := checkAwaits(status, name); err != nil {
				return err
			}
		}
		if err := a.Client().Signal(cmd.Context(), id, name, json.RawMessage(value)); err != nil {
			return err
		}
		return show(cmd, map[string]string{"id": status.ID, "signal": name}, func(t *table) { t.row("sent " + name + " to " + status.ID) })
	})
	return cmd
}

// checkAwaits catches a mistyped name, which the job would keep and never read.
func checkAwaits(status *worker.Status, name string) error {
	const remedy = "add --early if it will await this one later"
	switch {
	case status.Awaits != nil && status.Awaits.Signal != name:
		return fmt.Errorf("job %s awaits %q, not %q: check the name, or %s", status.ID, status.Awaits.Signal, name, remedy)
	case status.Awaits == nil && status.State != worker.Completed && status.State != worker.Cancelled: // Signal answers for those
		return fmt.Errorf("job %s is %s, and awaits no signal: see its timeline for those that it was sent, or %s", status.ID, status.State, remedy)
	}
	return nil
}
