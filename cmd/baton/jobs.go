package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "jobs", Short: "List, follow and act on jobs"}
	cmd.AddCommand(jobsListCommand(), jobsShowCommand(), jobsWatchCommand(), jobsErrorsCommand(), jobsSignalCommand())
	for _, v := range wording.Verbs {
		cmd.AddCommand(verb{v}.command())
	}
	return cmd
}

var filterFlags = []string{"state", "queue", "kind", "tenant", "tag", "worker", "search"}

func addFilterFlags(cmd *cobra.Command) *admin.Filter {
	var states []string
	for _, state := range admin.States() {
		states = append(states, string(state))
	}
	f, flags := new(admin.Filter), cmd.Flags()
	flags.StringVar((*string)(&f.State), "state", "", "only jobs in this `state`: "+strings.Join(states, ", "))
	flags.StringVar(&f.Queue, "queue", "", "only jobs in this `queue`")
	flags.StringVar(&f.Kind, "kind", "", "only jobs of this `kind`")
	flags.StringVar(&f.Tenant, "tenant", "", "only jobs of this `tenant`")
	flags.StringVar(&f.Tag, "tag", "", "only jobs with this `tag`")
	flags.StringVar(&f.Worker, "worker", "", "only jobs that the worker with this `ID` is running")
	flags.StringVar(&f.Search, "search", "", "only jobs with all these `words`, as in 'timeout company: acme' or 'error: 503'")
	completeFlag(cmd, "state", cobra.FixedCompletions(states, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(cmd, "queue", completing(queueNames))
	completeFlag(cmd, "kind", completing(kindNames))
	completeFlag(cmd, "tenant", completing(tenantNames))
	return f
}

func jobsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Short: "List jobs", Args: cobra.NoArgs,
		Example: "  baton jobs list --state dead --search 'error: 503'\n  baton jobs list --tenant acme",
	}
	filter := addFilterFlags(cmd)
	limit := cmd.Flags().IntP("limit", "n", 50, "how many jobs to list")
	cursor := cmd.Flags().String("cursor", "", "carry on from where an earlier list stopped")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, _ []string) error {
		if cmd.Flags().Changed("tenant") && filter.Tenant == "" { // an unset shell variable must not show every tenant's
			return usagef("--tenant is empty: give it a value, or leave it out")
		}
		list := admin.Page{Jobs: []admin.Job{}, Next: *cursor}
		for more := true; more; more = list.Next != "" && len(list.Jobs) < *limit {
			page, err := a.Jobs(cmd.Context(), *filter, list.Next, min(*limit-len(list.Jobs), admin.MaxPage))
			if err != nil {
				return err
			}
			list = admin.Page{Jobs: append(list.Jobs, page.Jobs...), Next: page.Next}
		}
		if list.Next != "" && !wantsJSON(cmd) {
			defer cmd.PrintErrln("For more, add --cursor", list.Next)
		}
		if len(list.Jobs) == 0 && filter.Tag != "" && !wantsJSON(cmd) {
			defer cmd.PrintErrln("A tag must match exactly. For any case, use --search", shellWord("tag: "+filter.Tag))
		}
		return show(cmd, list, func(t *table) {
			t.row("ID", "KIND", "QUEUE", "STATE", "ENQUEUED", "DUE", "TENANT", "ARGS", "DETAIL")
			for _, job := range list.Jobs {
				t.row(job.ID, job.Kind, job.Queue, job.State, job.Enqueued, stamp(cmp.Or(wording.Deadline(job), job.Due)),
					wording.Clip(job.Tenant, 24), wording.ClipLine(string(job.Args), 40), wording.ClipLine(cmp.Or(wording.Wait(job), wording.Error(job)), 60))
			}
		})
	})
	return cmd
}

func requested(job admin.Job) string {
	switch {
	case job.Requested != "":
		return "asked to " + string(job.Requested)
	case job.Held && job.State == worker.Running:
		return "its tenant is paused"
	}
	return ""
}

func oneJobCommand(verb, short string) *cobra.Command {
	return &cobra.Command{Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: firstOnly(completing(someJobs))}
}

func jobsShowCommand() *cobra.Command {
	cmd := oneJobCommand("show", "Show a job's arguments, progress, children and timeline")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, args []string) error {
		job, err := a.Job(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return show(cmd, job, func(t *table) {
			factRows(t, job)
			section(t, job.Progress.Steps, []any{"STEP", "PROGRESS", "DONE", "FAILED", "ELAPSED", "LEFT"}, func(s progress.Step) []any {
				return []any{s.Name, wording.PercentDone(s), s.Done, s.Failed, s.Elapsed, s.TimeLeft}
			})
			section(t, job.Children, []any{"CHILD", "STATE", "ITEM", "ERROR"}, func(c admin.Child) []any {
				return []any{c.ID, wording.ChildState(c), itemOf(c), wording.ClipLine(c.Error, 80)}
			})
			section(t, job.Timeline, []any{"WHEN", "WHAT", "BY", "RAN", "DETAIL"}, func(e admin.Event) []any {
				return []any{stamp(e.At), e.What, e.By, e.Ran, wording.ClipLine(e.Detail, 80)}
			})
		})
	})
	return cmd
}

func factRows(t *table, detail *admin.Detail) {
	job := detail.Job
	fact := func(name string, value any) {
		if text := spell(value); text != "" && text != "0" {
			for line := range strings.Lines(text) {
				t.row(name, cmp.Or(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "), " "))
				name = " "
			}
		}
	}
	fact("ID", job.ID)
	fact("Kind", job.Kind)
	fact("Queue", job.Queue)
	fact("Tenant", job.Tenant)
	fact("Priority", job.Priority)
	fact("State", job.State)
	fact("Stopping", requested(job))
	whyFacts(fact, detail)
	fact("Worker", detail.WorkerName)
	fact("Worker ID", job.Worker)
	fact("Tags", job.Tags)
	fact("Parent", job.Parent)
	fact("Enqueued", stamp(job.Enqueued))
	if deadline := wording.Deadline(job); deadline.IsZero() {
		fact("Due", stamp(job.Due))
	} else {
		fact("Deadline", stamp(deadline))
	}
	fact("Due at the latest", stamp(job.Latest))
	fact("Ended", stamp(job.Ended))
	if job.Runs > 0 {
		fact("Runs", fmt.Sprintf("%d (%d failed, %d interrupted, %d crashed)", job.Runs, job.Errors, job.Interruptions, job.Crashes))
	}
	fact("Run time", job.Ran)
	fact("Args", string(job.Args))
	fact("Result", string(job.Result))
	fact("Failed unit", job.FailedUnit)
	fact(wording.ErrorHeading(job), job.Error)
}

func itemOf(child admin.Child) string {
	if child.Item == nil {
		return ""
	}
	return fmt.Sprint(child.Item.Number, " ", wording.ClipLine(string(child.Item.Args), 60))
}

func section[T any](t *table, items []T, header []any, cells func(T) []any) {
	if len(items) > 0 {
		t.row()
		t.row(header...)
	}
	for _, item := range items {
		t.row(cells(item)...)
	}
}

func jobsErrorsCommand() *cobra.Command {
	type rowError struct {
		Step string `json:"step"`
		progress.RowError
	}
	cmd := oneJobCommand("errors", "List the rows that a job rejected")
	limit := cmd.Flags().IntP("limit", "n", 100, "how many errors to list")
	csv := cmd.Flags().Bool("csv", false, "write the whole report as CSV")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, args []string) error {
		ctx, id := cmd.Context(), args[0]
		switch {
		case *csv && (wantsJSON(cmd) || cmd.Flags().Changed("limit")):
			return usagef("--csv writes the whole report, so it goes with neither --json nor --limit")
		case *csv:
			return a.WriteReport(ctx, harmless(cmd.OutOrStdout()), id)
		case *limit < 1:
			return usagef("--limit is %d: it must be at least 1", *limit)
		}
		job, err := a.Job(ctx, id)
		if err != nil {
			return err
		}
		errs, total := []rowError{}, 0
		for _, step := range job.Progress.Steps {
			total += int(step.Errors)
			for offset := 0; offset < int(step.Errors) && len(errs) < *limit; offset += progress.MaxPage {
				page, err := a.RowErrors(ctx, id, step.Name, offset, min(*limit-len(errs), progress.MaxPage))
				if err != nil {
					return err
				}
				for _, e := range page {
					errs = append(errs, rowError{step.Name, e})
				}
			}
		}
		if job.ChildrenFailed > 0 {
			defer cmd.PrintErrf("Its children rejected %s, which --csv includes\n", wording.Plural(job.ChildrenFailed, "row"))
		}
		if total > len(errs) {
			defer cmd.PrintErrf("There are %d in all: raise --limit, or use --csv\n", total)
		}
		return show(cmd, errs, func(t *table) {
			t.row("STEP", "ROW", "COLUMN", "VALUE", "CODE", "MESSAGE")
			for _, e := range errs {
				t.row(e.Step, e.Row, e.Column, wording.ClipLine(e.Value, 40), e.Code, strings.TrimSuffix(e.Message+": "+e.Detail, ": "))
			}
		})
	})
	return cmd
}
