package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
)

func tenantsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tenants", Short: "List, count, pause and resume tenants", Args: cobra.NoArgs,
		Long: "List the tenants that are paused or running jobs. Find any other with 'baton tenants show NAME'.",
	}
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, _ []string) error {
		tenants, err := a.Tenants(cmd.Context())
		if err != nil {
			return err
		}
		return show(cmd, tenants, func(t *table) {
			t.row("STATUS", "SLOTS", "TENANT") // a long name pushes nothing aside
			for _, tenant := range tenants {
				t.row(tenantStatus(tenant), tenant.Slots, tenant.Name)
			}
		})
	})
	cmd.AddCommand(tenantShowCommand(), tenantPauseCommand(), tenantResumeCommand())
	return cmd
}

func tenantStatus(tenant admin.Tenant) string {
	if tenant.Paused {
		return "paused"
	}
	return "active"
}

func tenantShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show TENANT", Short: "Count a tenant's jobs by state",
		Args: cobra.ExactArgs(1), ValidArgsFunction: firstOnly(completing(tenantNames)),
	}
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, args []string) error {
		tenant, err := a.Tenant(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if !wantsJSON(cmd) {
			defer explainCounts(cmd, tenant)
		}
		return show(cmd, tenant, func(t *table) {
			t.row("Tenant", tenant.Name)
			t.row("Status", tenantStatus(tenant.Tenant))
			t.row("Jobs", wording.Count(tenant.Total))
			for _, state := range admin.States() {
				if n, some := tenant.Jobs[state]; some {
					t.row("  "+state, wording.Bound(n))
				}
			}
		})
	})
	return cmd
}

func explainCounts(cmd *cobra.Command, tenant *admin.TenantDetail) {
	switch {
	case tenant.Total == 0:
		cmd.PrintErrln("No job has this tenant. A name must match exactly, in case and spaces too.")
	case tenant.Bounded():
		cmd.PrintErrln(wording.BoundNote)
	}
}

func tenantPauseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "pause TENANT...", Short: "Hold tenants' jobs, and those enqueued later"}
	force := cmd.Flags().Bool("force", false, "accept a tenant that has no jobs")
	return switchTenants(cmd, true, func(tenant *admin.TenantDetail) error {
		if tenant.Total == 0 && !tenant.Paused && !*force {
			return fmt.Errorf("tenant %q has no jobs: check the name, or add --force to hold those that come", tenant.Name)
		}
		return nil
	})
}

func tenantResumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume TENANT...", Short: "Let paused tenants' jobs carry on"}
	return switchTenants(cmd, false, func(tenant *admin.TenantDetail) error {
		if tenant.Total == 0 && !tenant.Paused {
			return fmt.Errorf("tenant %q is not paused and has no jobs: 'baton tenants' lists those that are paused", tenant.Name)
		}
		return nil
	})
}

// switchTenants checks every name before it changes any, so that a slip of the finger does not pass for success.
func switchTenants(cmd *cobra.Command, pause bool, check func(*admin.TenantDetail) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cobra.MinimumNArgs(1), completing(tenantNames)
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, names []string) error {
		for _, name := range names {
			tenant, err := a.Tenant(cmd.Context(), name)
			if err != nil {
				return err
			}
			if err := check(tenant); err != nil {
				return err
			}
		}
		if pause {
			return switchEach(cmd, "tenant", names, pause, a.PauseTenant)
		}
		return switchEach(cmd, "tenant", names, pause, a.ResumeTenant)
	})
	return cmd
}

// notePausedTenants explains jobs that are paused in a queue that is not.
func notePausedTenants(cmd *cobra.Command, overview *admin.Overview) {
	if n := len(overview.PausedTenants()); n > 0 && !wantsJSON(cmd) {
		cmd.PrintErrf("%s paused: see 'baton tenants'\n", english.Plural(n, "tenant is", "tenants are"))
	}
}

func tenantNames(ctx context.Context, a *admin.Admin) (names []string, err error) {
	tenants, err := a.Tenants(ctx)
	for _, tenant := range tenants {
		names = append(names, tenant.Name)
	}
	return names, err
}
