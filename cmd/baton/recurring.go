package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

func recurringCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "recurring", Short: "Try schedules and manage recurring tasks"}
	cmd.AddCommand(
		recurringNextCommand(), recurringCheckCommand(), recurringListCommand(), recurringRunCommand(),
		recurringActionCommand("pause", "paused", "Stop tasks from making jobs, through deploys too", recurring.Pause),
		recurringActionCommand("resume", "resumed", "Let paused tasks carry on from now", recurring.Resume),
		recurringActionCommand("remove", "removed", "Remove tasks; a declared one returns when its declaration next changes", recurring.Remove),
	)
	return cmd
}

const maxTimes = 1_000_000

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
			if count < 1 || count > maxTimes {
				return usagef("-n is %d: it must be from 1 to %d", count, maxTimes)
			}
			at := time.Now()
			if from != "" && at.UnmarshalText([]byte(from)) != nil {
				return usagef("--from %q is not an RFC 3339 time such as 2025-03-08T09:30:00Z", from)
			}
			schedule, err := recurring.ParseSchedule(args[0], zone)
			if err != nil {
				return err
			}
			times := make([]string, count)
			for i := range times {
				at = schedule.Next(at)
				times[i] = at.Format(time.RFC3339)
			}
			return show(cmd, times, func(t *table) {
				for _, at := range times {
					t.row(at)
				}
			})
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
			return show(cmd, map[string]int{"tasks": len(tasks)}, func(t *table) {
				t.row(args[0] + ": ok, " + wording.Plural(len(tasks), "task"))
			})
		},
	}
}

func recurringListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the recurring tasks in Redis",
		Args:  cobra.NoArgs,
		RunE: connected(func(cmd *cobra.Command, client *worker.Client, _ []string) error {
			tasks, err := allTasks(cmd.Context(), client)
			if err != nil {
				return err
			}
			return show(cmd, tasks, func(t *table) {
				t.row("KEY", "KIND", "SCHEDULE", "ZONE", "DECLARED BY", "NEXT", "LAST", "LAST JOB", "ERROR")
				for _, task := range tasks {
					next := "paused"
					if !task.Paused {
						next = task.Next.Format(time.RFC3339)
					}
					t.row(task.Key, task.Kind, task.Schedule, cmp.Or(task.TimeZone, "UTC"), task.DeclaredBy, next, task.Last, task.LastJob, task.Error)
				}
			})
		}),
	}
}

func allTasks(ctx context.Context, client *worker.Client) ([]recurring.Status, error) {
	tasks := []recurring.Status{}
	for after := ""; ; {
		page, err := recurring.List(ctx, client, after, 1000)
		for _, task := range page.Tasks {
			task.Args = nil // they may hold secrets
			tasks = append(tasks, task)
		}
		after = page.After
		if after == "" {
			return tasks, err
		}
	}
}

func recurringRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run KEY",
		Short: "Enqueue a task's job now, and print its ID",
		Long:  "Enqueue a task's job now, even if the task is paused, and print its ID. Its schedule stays as it is.",
		Args:  cobra.ExactArgs(1),
	}
	once := cmd.Flags().String("idempotency-key", "", "make one job, however often this `key` is given in a day")
	follow := cmd.Flags().Bool("watch", false, watchHelp)
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, args []string) error {
		id, err := a.RunTask(cmd.Context(), args[0], *once)
		return showEnqueued(cmd, a, id, err, *follow)
	})
	return cmd
}

func recurringActionCommand(verb, past, short string, act func(context.Context, *worker.Client, string) error) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " KEY...",
		Short: short,
		Args:  cobra.MinimumNArgs(1),
		RunE: connected(func(cmd *cobra.Command, client *worker.Client, keys []string) error {
			done := []string{}
			var failures error
			for _, key := range keys {
				if err := act(cmd.Context(), client, key); err != nil {
					failures = errors.Join(failures, err)
				} else {
					done = append(done, key)
				}
			}
			return errors.Join(failures, show(cmd, map[string][]string{past: done}, func(t *table) {
				for _, key := range done {
					t.row(past + " " + key)
				}
			}))
		}),
	}
}
