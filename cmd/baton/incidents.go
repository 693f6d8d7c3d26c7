package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
)

func incidentsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "incidents", Short: "List failures by kind and cause, or deal with them", Args: cobra.NoArgs}
	all := cmd.Flags().Bool("all", false, "include those that are closed")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, _ []string) error {
		statuses := []admin.IncidentStatus{admin.Open, admin.InProgress}
		if *all {
			statuses = nil
		}
		incidents, err := a.Incidents(cmd.Context(), statuses...)
		if err != nil {
			return err
		}
		return show(cmd, incidents, func(t *table) { incidentRows(t, incidents) })
	})
	setStatus := func(status admin.IncidentStatus) func(context.Context, *admin.Admin, []string) error {
		return func(ctx context.Context, a *admin.Admin, args []string) error {
			return a.SetIncidentStatus(ctx, args[0], status)
		}
	}
	cmd.AddCommand(
		incidentEditCommand("start ID", "Mark an incident as in progress", 1, setStatus(admin.InProgress)),
		incidentEditCommand("close ID", "Close an incident, until its failure recurs", 1, setStatus(admin.Closed)),
		incidentEditCommand("reopen ID", "Mark an incident as open", 1, setStatus(admin.Open)),
		incidentEditCommand("assign ID NAME", `Name who is dealing with an incident, or "" for nobody`, 2,
			func(ctx context.Context, a *admin.Admin, args []string) error {
				return a.AssignIncident(ctx, args[0], args[1])
			}),
	)
	return cmd
}

func incidentRows(t *table, incidents []admin.Incident) {
	t.row("ID", "STATUS", "ASSIGNEE", "KIND", "COUNT", "FIRST", "LAST", "LATEST JOB", "CAUSE")
	for _, i := range incidents {
		t.row(i.ID, i.Status, i.Assignee, i.Kind, i.Count, i.First, i.Last, i.Samples[:1], i.Cause)
	}
}

func incidentEditCommand(use, short string, arity int, edit func(context.Context, *admin.Admin, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(arity), RunE: withAdmin(func(cmd *cobra.Command, a *admin.Admin, args []string) error {
		if err := edit(cmd.Context(), a, args); err != nil {
			return err
		}
		incidents, err := a.Incidents(cmd.Context())
		for _, i := range incidents {
			if i.ID == args[0] {
				return show(cmd, i, func(t *table) { incidentRows(t, []admin.Incident{i}) })
			}
		}
		return err
	})}
}
