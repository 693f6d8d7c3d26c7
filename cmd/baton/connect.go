package main

import (
	"cmp"
	"os"
	"os/user"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/worker"
)

const defaultRedis = "redis://localhost:6379"

// A failure is reported once, by the command that meets it.
func init() { logging.Disable() }

func addSharedFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	// REDIS_URL is not the flag's default, or --help would print its password.
	flags.String("redis", "", "Redis `URL` (default $REDIS_URL, or else "+defaultRedis+")")
	flags.String("prefix", script.DefaultPrefix, "what the fleet's Redis keys start with")
	flags.Int("partitions", 0, "the fleet's number of partitions (default 1, or 12 on a cluster)")
	flags.Bool("json", false, "print JSON instead of a table")
}

// connect opens the Redis that the shared flags name. The caller closes the client.
func connect(cmd *cobra.Command) (*worker.Client, error) {
	flags := cmd.Flags() // addSharedFlags has defined these
	url, _ := flags.GetString("redis")
	prefix, _ := flags.GetString("prefix")
	partitions, _ := flags.GetInt("partitions")
	// An unset shell variable must not send a command to another fleet.
	if flags.Changed("redis") && url == "" || prefix == "" {
		return nil, usagef("--redis or --prefix is empty: give it a value, or leave it out")
	}
	url = cmp.Or(url, os.Getenv("REDIS_URL"), defaultRedis)
	return worker.Connect(cmd.Context(), url, worker.Prefix(prefix), worker.Partitions(partitions))
}

// connected makes a RunE that has a client, and whose context names the user as the actor.
func connected(run func(cmd *cobra.Command, client *worker.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := connect(cmd)
		if err != nil {
			return err
		}
		defer client.Close()
		cmd.SetContext(worker.WithActor(cmd.Context(), actor()))
		return run(cmd, client, args)
	}
}

func actor() string {
	if u, err := user.Current(); err == nil {
		return u.Username + " (command line)"
	}
	return "command line"
}
