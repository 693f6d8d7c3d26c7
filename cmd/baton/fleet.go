package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/worker"
)

// withAdmin is [connected] for the commands that use package admin.
func withAdmin(run func(cmd *cobra.Command, a *admin.Admin, args []string) error) func(*cobra.Command, []string) error {
	return connected(func(cmd *cobra.Command, client *worker.Client, args []string) error {
		return run(cmd, admin.New(client), args)
	})
}

func queuesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "queues", Short: "Count each queue's jobs, or pause and resume queues", Args: cobra.NoArgs}
	byKind := cmd.Flags().Bool("kinds", false, "give each kind in a queue its own line")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, _ []string) error {
		overview, err := a.Overview(cmd.Context())
		if err != nil {
			return err
		}
		defer notePausedTenants(cmd, overview)
		return show(cmd, overview.Queues, func(t *table) { queueRows(t, overview.Queues, *byKind) })
	})
	cmd.AddCommand(
		queueSwitchCommand("pause", "Stop workers taking jobs from queues", true),
		queueSwitchCommand("resume", "Let workers take jobs from queues again", false),
	)
	return cmd
}

func queueRows(t *table, queues []admin.Queue, byKind bool) {
	line := func(name, second string, l admin.Load) {
		j := l.Jobs
		t.row(name, second, l.Workers, j[worker.Ready], l.Oldest, j[worker.Running], j[worker.Scheduled], j[worker.Retrying],
			j[worker.Blocked]+j[worker.Throttled], j[worker.Waiting], j[worker.Paused], j[worker.Dead])
	}
	second := map[bool]string{false: "STATUS", true: "KIND"}[byKind]
	t.row("QUEUE", second, "WORKERS", "READY", "OLDEST", "RUNNING", "SCHEDULED", "RETRYING", "LIMITED", "WAITING", "PAUSED", "DEAD")
	for _, q := range queues {
		switch {
		case byKind:
			for _, k := range q.Kinds {
				line(q.Name, k.Name, k.Load)
			}
		case q.Paused:
			line(q.Name, "paused", q.Load)
		case q.Workers == 0:
			line(q.Name, "no worker", q.Load)
		default:
			line(q.Name, "active", q.Load)
		}
	}
}

func queueSwitchCommand(verb, short string, pause bool) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " QUEUE...", Short: short, Args: cobra.MinimumNArgs(1), ValidArgsFunction: completing(queueNames)}
	force := cmd.Flags().Bool("force", false, "accept a queue that has no jobs and no workers")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, names []string) error {
		known, err := queueNames(cmd.Context(), a)
		if err != nil {
			return err
		}
		for _, name := range names {
			// A slip of the finger must not pass for having stopped a queue.
			if !*force && !slices.Contains(known, name) {
				return fmt.Errorf("queue %q has no jobs and no workers: choose from %q, or add --force", name, known)
			}
		}
		apply := a.Client().ResumeQueue
		if pause {
			apply = a.Client().PauseQueue
		}
		return switchEach(cmd, "queue", names, pause, apply)
	})
	return cmd
}

// switchEach pauses or resumes queues or tenants, and says so.
func switchEach(cmd *cobra.Command, noun string, names []string, pause bool, apply func(context.Context, string) error) error {
	type change struct {
		Name   string `json:"name"`
		Paused bool   `json:"paused"`
	}
	var changes []change
	for _, name := range names {
		if err := apply(cmd.Context(), name); err != nil {
			return fmt.Errorf("%s %s %s: %w", cmd.Name(), noun, name, err)
		}
		changes = append(changes, change{name, pause})
	}
	return show(cmd, changes, func(t *table) { t.row(cmd.Name() + "d " + english.WordSeries(names, "and")) })
}

func workersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "workers", Short: "List the running workers", Args: cobra.NoArgs}
	jobs := cmd.Flags().Bool("jobs", false, "list the jobs that they are running instead")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, _ []string) error {
		workers, err := a.Workers(cmd.Context())
		if err != nil {
			return err
		}
		return show(cmd, workers, func(t *table) {
			if *jobs {
				runRows(t, workers)
				return
			}
			t.row("NAME", "VERSION", "STATUS", "BUSY", "QUEUES", "STARTED")
			for _, w := range workers {
				status := map[bool]string{false: "running", true: "stopping"}[w.Stopping]
				t.row(w.Name, w.Version, status, fmt.Sprintf("%d/%d", len(w.Jobs), w.Concurrency), w.Queues, w.Started)
			}
		})
	})
	return cmd
}

func runRows(t *table, workers []admin.Worker) {
	t.row("WORKER", "JOB", "KIND", "QUEUE", "TENANT", "BEGAN", "DONE", "NOTE")
	for _, w := range workers {
		for _, job := range w.Jobs {
			note := requested(job.Job)
			if job.Stuck {
				note = "stuck"
			}
			t.row(w.Name, job.ID, job.Kind, job.Queue, wording.Clip(job.Tenant, 24), job.Began, job.Done, note)
		}
	}
}

func statsCommand() *cobra.Command {
	type line struct {
		admin.Lane
		admin.Stats
	}
	cmd := &cobra.Command{Use: "stats", Short: "Show each kind's throughput, failures, and wait and run times", Args: cobra.NoArgs}
	window := cmd.Flags().Duration("last", time.Hour, "how far back to look, up to 744h")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, _ []string) error {
		totals, err := a.Totals(cmd.Context(), *window)
		if err != nil {
			return err
		}
		lines := []line{}
		for _, lane := range totals.Lanes() {
			lines = append(lines, line{lane, totals.Of(lane)})
		}
		return show(cmd, lines, func(t *table) {
			t.row("QUEUE", "KIND", "COMPLETED", "FAILED", "DEAD", "INTERRUPTED", "CRASHED", "A MINUTE", "WAIT P50", "P99", "RUN MEAN", "P50", "P95", "P99")
			for _, l := range lines {
				t.row(l.Queue, l.Kind, l.Completed, l.Failed, l.Dead, l.Interrupted, l.Crashed, fmt.Sprintf("%.2f", 60*l.Throughput()),
					l.Wait.P50, l.Wait.P99, l.Run.Mean, l.Run.P50, l.Run.P95, l.Run.P99)
			}
		})
	})
	return cmd
}

func limitsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "limits", Short: "List the limit keys in use, with their holders and waiters", Args: cobra.NoArgs}
	limit := cmd.Flags().IntP("limit", "n", 100, "how many keys to list")
	offset := cmd.Flags().Int("offset", 0, "how many keys to skip")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, _ []string) error {
		limits, total, err := a.Limits(cmd.Context(), *offset, *limit)
		if err != nil {
			return err
		}
		if next := *offset + len(limits); next < total {
			defer cmd.PrintErrf("There are %d in all: add --offset %d\n", total, next)
		}
		return show(cmd, limits, func(t *table) {
			t.row("LIMIT", "KEY", "MAX", "HELD", "WAITING", "HOLDERS")
			for _, l := range limits {
				most := fmt.Sprint(l.Max)
				if l.Per > 0 {
					most += " per " + durations.Spell(l.Per)
				}
				t.row(l.Owner, l.Key, most, l.Held, l.Waiting, l.Holders)
			}
		})
	})
	return cmd
}

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what is the matter with the fleet, and check Redis's settings",
		Long:  "Say what is the matter with the fleet, and check Redis's settings.\n\nA problem makes the exit code 1. A warning or a notice does not.",
		Args:  cobra.NoArgs,
		RunE: withAdmin(func(cmd *cobra.Command, a *admin.Admin, _ []string) error {
			findings, err := a.Check(cmd.Context())
			if err != nil {
				return err
			}
			err = show(cmd, findings, func(t *table) {
				for _, f := range findings {
					t.row(f.Verdict, f.Subject, f.Message)
				}
			})
			problems := slices.DeleteFunc(findings, func(f admin.Finding) bool { return f.Verdict != admin.Problem })
			if len(problems) > 0 {
				return fmt.Errorf("found %s", wording.Plural(len(problems), "problem"))
			}
			return err
		}),
	}
}
