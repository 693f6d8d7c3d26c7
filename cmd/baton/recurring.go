package main

import (
	"bufio"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/baton/baton/recurring"
)

func recurringCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "recurring", Short: "Try schedules and manage recurring tasks"}
	cmd.AddCommand(recurringNextCommand(), recurringCheckCommand())
	return cmd
}

func recurringNextCommand() *cobra.Command {
	var (
		zone, from string
		count      int
	)
	cmd := &cobra.Command{
		Use:   "next SCHEDULE",
		Short: "Print the next times of a schedule",
		Example: `  baton recurring next 'every weekday at 9:30am'
  baton recurring next --tz America/Los_Angeles --from 2025-03-08T00:00:00Z -n 3 '0 2 * * *'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("want one schedule, in quotes, but got %d arguments", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if count < 1 {
				return usagef("-n is %d: it must be at least 1", count)
			}
			at := time.Now()
			if from != "" && at.UnmarshalText([]byte(from)) != nil {
				return usagef("--from %q is not an RFC 3339 time such as 2025-03-08T09:30:00Z", from)
			}
			schedule, err := recurring.ParseSchedule(args[0], zone)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			for i := 0; i < count && err == nil; i++ {
				at = schedule.Next(at)
				fmt.Fprintln(out, at.Format(time.RFC3339))
				err = cmd.Context().Err()
			}
			if err != nil {
				return err
			}
			return out.Flush()
		},
	}
	cmd.Flags().StringVar(&zone, "tz", "UTC", "IANA time `zone`, such as Europe/Paris")
	cmd.Flags().StringVar(&from, "from", "", "print times strictly after this RFC 3339 `time` (default now)")
	cmd.Flags().IntVarP(&count, "count", "n", 5, "how many times to print")
	return cmd
}

func recurringCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check FILE",
		Short: "Check a recurring.yml, without Redis",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			tasks, err := recurring.Load(args[0])
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: ok, %s\n", args[0], english.Plural(len(tasks), "task", ""))
			return err
		},
	}
}
