package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/worker"
)

// A verb is the command for one action.
type verb struct{ wording.Verb }

func (v verb) command() *cobra.Command {
	cmd := &cobra.Command{
		Use: string(v.Action) + " [ID...]", Short: v.Help, ValidArgsFunction: completing(someJobs),
		Long: v.Help + ".\n\nName the jobs by ID, choose them with a filter as for 'baton jobs list', or give --all.",
	}
	filter := addFilterFlags(cmd)
	all := cmd.Flags().Bool("all", false, "every job that the action applies to")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask first")
	var unit string
	if v.Action == admin.Skip {
		cmd.Flags().StringVar(&unit, "unit", "", "skip only if this is the failed `unit`, as 'baton jobs show' names it")
	}
	cmd.Args = func(cmd *cobra.Command, ids []string) error { return checkChoice(cmd, ids, *all) }
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, ids []string) error {
		ask := v.Destroys() && !*yes
		switch {
		case len(ids) == 0:
			return v.applyToAll(cmd, a, *filter, ask)
		case unit != "" || ask && v.Action == admin.Skip && isTerminal(cmd.InOrStdin()):
			return v.applyToEach(cmd, a, ids, func(id string) error { return skipUnit(cmd, a, id, unit) })
		}
		return v.applyToEach(cmd, a, ids, func(id string) error { return a.Act(cmd.Context(), v.Action, id) })
	})
	return cmd
}

func checkChoice(cmd *cobra.Command, ids []string, all bool) error {
	filtered := false
	for _, name := range filterFlags {
		flag := cmd.Flags().Lookup(name)
		filtered = filtered || flag.Changed
		// An unset shell variable must not widen the filter.
		if flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	switch {
	case len(ids) > 0 && (filtered || all):
		return errors.New("give job IDs or a filter, not both")
	case len(ids) == 0 && !filtered && !all:
		return errors.New("give job IDs, a filter such as --state dead, or --all")
	}
	if unit := cmd.Flags().Lookup("unit"); unit != nil && unit.Changed && (len(ids) != 1 || unit.Value.String() == "") {
		return errors.New("--unit takes the name of a unit, and one job ID")
	}
	return nil
}

// applyToEach carries on past a job that fails.
func (v verb) applyToEach(cmd *cobra.Command, a *admin.Admin, ids []string, apply func(id string) error) error {
	var outcome admin.Outcome
	var errs []error
	var running bool
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if err := apply(id); err != nil {
			errs = append(errs, err)
			outcome.Refused++
		} else {
			outcome.Applied++
			running = running || v.StillRuns(cmd.Context(), a, id)
		}
	}
	defer noteRunning(cmd, running)
	return v.report(cmd, outcome, errors.Join(errs...))
}

func (v verb) applyToAll(cmd *cobra.Command, a *admin.Admin, filter admin.Filter, ask bool) error {
	selection, err := a.Select(cmd.Context(), v.Action, filter)
	if err != nil {
		return err
	}
	outcome := admin.Outcome{Refused: selection.Refused}
	if ask {
		if err := v.askAbout(cmd, selection); err != nil {
			return err
		}
	}
	if selection.Jobs > 0 {
		outcome, err = a.Confirm(cmd.Context(), v.Action, selection.ID)
	}
	if err == nil && outcome.Refused > 0 {
		why := "had changed, would be duplicates or do not allow it"
		if v.Action == admin.Resume {
			why = "had changed, or are held until 'baton tenants resume'"
		}
		err = fmt.Errorf("%s did not apply to %s, which %s", v.Action, wording.Plural(outcome.Refused, "job"), why)
	}
	defer noteRunning(cmd, outcome.Applied > 0 && v.anyStillRuns(cmd, a, filter))
	return v.report(cmd, outcome, err)
}

// anyStillRuns is StillRuns for the jobs of a filter.
func (v verb) anyStillRuns(cmd *cobra.Command, a *admin.Admin, filter admin.Filter) bool {
	if v.Asked == "" || filter.State != "" && filter.State != worker.Running {
		return false
	}
	filter.State = worker.Running
	page, _ := a.Jobs(cmd.Context(), filter, "", 1) // the action has been taken, and this only decides on a note
	return len(page.Jobs) > 0
}

func noteRunning(cmd *cobra.Command, running bool) {
	if running && !wantsJSON(cmd) {
		cmd.PrintErrln(wording.RunsOn)
	}
}

func (v verb) report(cmd *cobra.Command, outcome admin.Outcome, err error) error {
	if err != nil && outcome.Applied == 0 {
		return err
	}
	return errors.Join(err, show(cmd, outcome, func(t *table) { t.row(v.Past + " " + wording.Plural(outcome.Applied, "job")) }))
}
