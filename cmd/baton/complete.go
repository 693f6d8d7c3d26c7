package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/admin"
)

// completing offers names from Redis, or none if it does not answer at once.
func completing(names func(context.Context, *admin.Admin) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (offers []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Root().Context(), time.Second)
		defer cancel()
		cmd.SetContext(ctx)
		if client, err := connect(cmd); err == nil {
			defer client.Close()
			offers, _ = names(ctx, admin.New(client))
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// firstOnly stops completing once there is an argument.
func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err)
	}
}

func queueNames(ctx context.Context, a *admin.Admin) (names []string, err error) {
	overview, err := a.Overview(ctx)
	if err != nil {
		return nil, err
	}
	for _, q := range overview.Queues {
		names = append(names, q.Name)
	}
	return names, nil
}

func kindNames(ctx context.Context, a *admin.Admin) (names []string, err error) {
	kinds, err := a.Kinds(ctx)
	for _, k := range kinds {
		names = append(names, k.Name)
	}
	return names, err
}

func someJobs(ctx context.Context, a *admin.Admin) (offers []string, err error) {
	page, err := a.Jobs(ctx, admin.Filter{}, "", 100)
	for _, job := range page.Jobs {
		offers = append(offers, cobra.CompletionWithDesc(job.ID, plain(fmt.Sprint(job.Kind, ", ", job.State))))
	}
	return offers, err
}
