package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/checkpoint"
	_ "github.com/baton/baton/checkpoint/gcs" // lets --store, and this program's workers, reach gs:// URLs
	_ "github.com/baton/baton/checkpoint/s3"  // and s3:// URLs
	"github.com/baton/baton/internal/wording"
)

func eraseCommand() *cobra.Command {
	var e admin.Erasure
	var databases, stores []string
	var yes bool
	cmd := &cobra.Command{
		Use:   "erase --tenant NAME | --tag TAG",
		Short: "Remove all that Baton holds of a tenant or a tag",
		Long: "Remove all that Baton holds of a tenant or a tag, and list what it cannot reach.\n\n" +
			"It waits for running jobs to stop. If it is interrupted or fails, run it again.",
		Example: "  baton erase --tenant acme --db postgres://localhost/app --store /srv/exports",
		Args:    cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&e.Tenant, "tenant", "", "the tenant to erase")
	flags.StringVar(&e.Tag, "tag", "", "the tag to erase")
	flags.StringArrayVar(&databases, "db", nil, "a database with Baton's tables, as a postgres://, mysql:// or sqlite: `URL`; may be repeated")
	flags.StringArrayVar(&stores, "store", nil, "a directory, or a gs:// or s3:// `URL`, that jobs export to; may be repeated")
	flags.BoolVar(&e.DryRun, "dry-run", false, "count the jobs and list their exports, and change nothing")
	flags.BoolVarP(&yes, "yes", "y", false, "do not ask first")
	cmd.RunE = withAdmin(func(cmd *cobra.Command, a *admin.Admin, _ []string) error {
		if flags.Changed("tenant") == flags.Changed("tag") || e.Tenant+e.Tag == "" {
			return usagef("give either --tenant or --tag, with a value")
		}
		for _, url := range databases {
			db, pool, err := openDatabase(cmd.Context(), url)
			if err != nil {
				return err
			}
			defer pool.Close()
			e.Databases = append(e.Databases, db)
		}
		for _, url := range stores {
			store, err := checkpoint.Open(cmd.Context(), url)
			if err != nil {
				return fmt.Errorf("--store: %w", err)
			}
			e.Stores = append(e.Stores, store)
		}
		if !yes && !e.DryRun {
			if err := askToErase(cmd, a, e); err != nil {
				return err
			}
		}
		return erase(cmd, a, e)
	})
	return cmd
}

func askToErase(cmd *cobra.Command, a *admin.Admin, e admin.Erasure) error {
	e.DryRun = true
	found, err := a.Erase(cmd.Context(), e)
	if err != nil {
		return err
	}
	has := fmt.Sprintf("%q has %s, and this cannot be undone", e.Tenant+e.Tag, jobsAndTasks(found))
	if !isTerminal(cmd.InOrStdin()) {
		return usagef("%s: add --yes to erase", has)
	}
	return askToGoAhead(cmd, has+". Go ahead and erase?")
}

func jobsAndTasks(erased admin.Erased) string {
	return wording.Plural(erased.Jobs, "job") + " and " + wording.Plural(erased.Tasks, "recurring task")
}

func erase(cmd *cobra.Command, a *admin.Admin, e admin.Erasure) error {
	next := time.Now().Add(time.Second)
	e.Waiting = func(jobs []string) {
		if time.Now().After(next) {
			cmd.PrintErrf("Waiting for %s to stop, such as %s\n", wording.Plural(len(jobs), "running job"), jobs[0])
			next = time.Now().Add(10 * time.Second)
		}
	}
	erased, err := a.Erase(cmd.Context(), e)
	if err != nil && len(erased.Exports) == 0 {
		return err
	}
	return errors.Join(err, show(cmd, erased, func(t *table) {
		switch {
		case e.DryRun:
			t.row("Would erase " + jobsAndTasks(erased))
		case err == nil:
			t.row("Erased " + jobsAndTasks(erased))
			if len(e.Databases) > 0 {
				t.row("From SQL, " + wording.Plural(erased.Pending, "pending job") + " and the rows of " + wording.Plural(erased.Loops, "loop"))
			}
		}
		listUnder(t, "Exports that stay, which will not be listed again once their jobs have gone:", erased.Exports)
		listUnder(t, "Out of reach:", erased.Unreached)
	}))
}

func listUnder(t *table, heading string, lines []string) {
	if len(lines) > 0 {
		t.row()
		t.row(heading)
	}
	for _, line := range lines {
		t.row("  " + line)
	}
}
