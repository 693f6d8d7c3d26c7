package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func jobsWatchCommand() *cobra.Command {
	cmd := oneJobCommand("watch", "Follow a job's progress until it ends")
	cmd.Long = cmd.Short + ".\n\nThe exit code is 0 only if the job completes."
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, args []string) error { return watch(cmd, a, args[0]) })
	return cmd
}

// watchPatience is how long a watch outlasts an outage of Redis, such as a failover.
const watchPatience = 30 * time.Second

// watch redraws one line on a terminal. Anywhere else it adds a line, at most once a second, on a change.
func watch(cmd *cobra.Command, a *admin.Admin, id string) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	redraw := isTerminal(out) && !wantsJSON(cmd)
	var shown string
	defer func() {
		if redraw && shown != "" {
			fmt.Fprintln(out)
		}
	}()
	for shownAt, readAt := (time.Time{}), (time.Time{}); ; {
		report, err := progress.Read(ctx, a.Client(), id)
		if errors.Is(err, worker.ErrNotFound) {
			return fmt.Errorf("%w: it was deleted, or completed too long ago and was not kept", err)
		} else if err != nil && time.Since(readAt) > watchPatience {
			return err
		}
		if err == nil {
			readAt = time.Now()
			line := progressLine(report) + waitNote(ctx, a, id, report.State)
			if line != shown && (redraw || report.State.Ended() || time.Since(shownAt) >= time.Second) {
				shown, shownAt = line, readAt
				if wantsJSON(cmd) {
					err = printJSON(out, report)
				} else if redraw {
					_, err = fmt.Fprint(out, "\r\x1b[?7l", line, "\x1b[K\x1b[?7h") // with wrapping off, a narrow window cuts the line
				} else {
					_, err = fmt.Fprintln(out, line)
				}
			}
			if err != nil || report.State.Ended() {
				return errors.Join(err, ending(cmd, a, id, report.State))
			}
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return errors.New("stopped watching; the job carries on")
		}
	}
}

// waitNote is left out if the job cannot be read: the next look at its progress reports that.
func waitNote(ctx context.Context, a *admin.Admin, id string, state worker.State) string {
	if state != worker.Waiting && state != worker.Scheduled && state != worker.Paused {
		return ""
	}
	job, err := a.Status(ctx, id)
	if err != nil || wording.Wait(*job) == "" {
		return ""
	}
	return "  (" + plain(wording.Wait(*job)) + ")"
}

func ending(cmd *cobra.Command, a *admin.Admin, id string, state worker.State) error {
	if state == worker.Completed {
		return nil
	}
	if job, err := a.Status(cmd.Context(), id); err == nil && state == worker.Dead {
		return fmt.Errorf("job %s is dead: %s", id, wording.ClipLine(job.Error, 500))
	}
	return fmt.Errorf("job %s is %s", id, state)
}

func progressLine(report *progress.Report) string {
	const width = 20
	parts := []string{string(report.State)}
	step := report.Current()
	if step.Name == "" {
		return parts[0]
	}
	parts = append(parts, plain(wording.ClipLine(step.Name, 20)))
	if percent := wording.PercentDone(step); percent != "" {
		filled := int(step.Fraction() * width)
		parts = append(parts, "["+strings.Repeat("#", filled)+strings.Repeat("-", width-filled)+"] "+percent)
	}
	parts = append(parts, wording.Count(report.Done)+" done")
	if report.Failed > 0 {
		parts = append(parts, wording.Count(report.Failed)+" failed")
	}
	if left := wording.TimeLeft(report.State, step); left != "" {
		parts = append(parts, left+" left")
	}
	return strings.Join(parts, "  ")
}
