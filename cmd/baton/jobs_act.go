package main

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
)

// A verb is the command for one action.
type verb struct {
	action      admin.Action
	past, short string
	destroys    bool // work, so that a whole filter needs confirming
}

var verbs = []verb{
	{admin.Pause, "paused", "Hold jobs; a running one stops at its next boundary", false},
	{admin.Resume, "resumed", "Let paused jobs carry on", false},
	{admin.RunNow, "brought forward", "Run scheduled or retrying jobs now", false},
	{admin.Retry, "retried", "Run dead or retrying jobs now, from where they stopped", false},
	{admin.Skip, "skipped a unit of", "Retry jobs without the unit that they failed on", true},
	{admin.Restart, "restarted", "Drop jobs' progress and run them from the start", true},
	{admin.Cancel, "cancelled", "End jobs for good, and keep their reports", true},
	{admin.Delete, "deleted", "Cancel jobs and remove all trace of them", true},
}

func (v verb) command() *cobra.Command {
	cmd := &cobra.Command{
		Use: string(v.action) + " [ID...]", Short: v.short, ValidArgsFunction: completing(someJobs),
		Long: v.short + ".\n\nName the jobs by ID, choose them with a filter as for 'baton jobs list', or give --all.",
	}
	filter := addFilterFlags(cmd)
	all := cmd.Flags().Bool("all", false, "every job that the action applies to")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask before acting on a whole filter")
	cmd.Args = func(cmd *cobra.Command, ids []string) error { return checkChoice(cmd, ids, *all) }
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, ids []string) error {
		if len(ids) > 0 {
			return v.applyToEach(cmd, a, ids)
		}
		if v.destroys && !*yes {
			if err := v.confirm(cmd, a, *filter); err != nil {
				return err
			}
		}
		outcome, err := a.ActOnAll(cmd.Context(), v.action, *filter)
		if err == nil && outcome.Refused > 0 {
			err = fmt.Errorf("%s did not apply to %s, which had moved on, would be duplicates or have no unit to skip",
				v.action, english.Plural(outcome.Refused, "job", ""))
		}
		return v.report(cmd, outcome, err)
	})
	return cmd
}

func checkChoice(cmd *cobra.Command, ids []string, all bool) error {
	filtered := false
	for _, name := range filterFlags {
		flag := cmd.Flags().Lookup(name)
		// An unset shell variable must not widen the filter.
		if filtered = filtered || flag.Changed; flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	switch {
	case len(ids) > 0 && (filtered || all):
		return errors.New("give job IDs or a filter, not both")
	case len(ids) == 0 && !filtered && !all:
		return errors.New("give job IDs, a filter such as --state dead, or --all")
	}
	return nil
}

// applyToEach carries on past a job that fails.
func (v verb) applyToEach(cmd *cobra.Command, a *admin.Admin, ids []string) error {
	var outcome admin.Outcome
	var errs []error
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if err := a.Act(cmd.Context(), v.action, id); err != nil {
			errs = append(errs, err)
			outcome.Refused++
		} else {
			outcome.Applied++
		}
	}
	return v.report(cmd, outcome, errors.Join(errs...))
}

func (v verb) report(cmd *cobra.Command, outcome admin.Outcome, err error) error {
	if err != nil && outcome.Applied == 0 {
		return err
	}
	return errors.Join(err, show(cmd, outcome, func(t *table) { t.row(v.past + " " + english.Plural(outcome.Applied, "job", "")) }))
}

func (v verb) confirm(cmd *cobra.Command, a *admin.Admin, filter admin.Filter) error {
	page, err := a.Jobs(cmd.Context(), filter, "", admin.MaxPage)
	if err != nil {
		return err
	}
	matches := english.Plural(len(page.Jobs), "job matches", "jobs match")
	if page.Next != "" {
		matches = "at least " + matches
	}
	if !isTerminal(cmd.InOrStdin()) {
		return usagef("%s, and this cannot be undone: add --yes to %s", matches, v.action)
	}
	cmd.PrintErrf("%s, and this cannot be undone. Go ahead and %s? [y/N] ", matches, v.action)
	answered := make(chan string, 1)
	go func() { // a read from a terminal cannot be cancelled, and the process ends if it is left
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answered:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-cmd.Context().Done():
	}
	return errors.New("nothing was changed")
}
