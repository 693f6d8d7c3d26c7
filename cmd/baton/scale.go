package main

import (
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/autoscale"
)

func scaleCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "scale", Short: "Work out how many workers are needed, and act on it"}
	cmd.AddCommand(scalePlanCommand(), scaleRunCommand())
	return cmd
}

// bounds are the --min and --max flags.
type bounds struct{ min, max int }

func (b *bounds) register(cmd *cobra.Command, defaultMax int) {
	cmd.Flags().IntVar(&b.min, "min", 1, "fewest replicas; 0 is allowed")
	cmd.Flags().IntVar(&b.max, "max", defaultMax, "most replicas")
}

func (b bounds) check() error {
	switch {
	case b.min < 0:
		return usagef("--min is %d: it cannot be negative", b.min)
	case b.min > b.max:
		return usagef("--min %d is above --max %d: lower one or raise the other", b.min, b.max)
	case b.max == 0:
		return usagef("--max is 0, so no job would ever run: it must be at least 1")
	}
	return nil
}

// poolFlags describe a pool to the commands that run a controller.
type poolFlags struct {
	autoscale.Config
	bounds
	queues []string
}

// register takes the defaults of --max, --boot and --interval from the Config.
func (p *poolFlags) register(cmd *cobra.Command) {
	p.bounds.register(cmd, p.Max)
	flags := cmd.Flags()
	flags.StringSliceVar(&p.queues, "queue", nil, "a queue of the pool as `NAME[=DURATION]`, with its own --within (default every queue)")
	flags.DurationVar(&p.Within, "within", autoscale.DefaultWithin, "longest that a job should wait")
	flags.IntVar(&p.Slots, "slots", 0, "jobs that one replica runs at once (default what the workers report)")
	flags.DurationVar(&p.Boot, "boot", p.Boot, "time from asking for a replica to its first job")
	flags.DurationVar(&p.Window, "window", 30*time.Second, "how long the need must stay low before scaling in")
	flags.DurationVar(&p.Interval, "interval", p.Interval, "time between decisions")
	flags.DurationVar(&p.Assume, "assume", time.Second, "run time of a kind with no statistics")
}

func (p *poolFlags) config(cmd *cobra.Command) (autoscale.Config, error) {
	c := p.Config
	c.Min, c.Max, c.ScaleToZero = p.min, p.max, p.min == 0
	c.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	// To the library a zero means its default, which is not what someone who types it wants.
	for _, name := range []string{"within", "boot", "window", "interval", "assume"} {
		if d, _ := cmd.Flags().GetDuration(name); d <= 0 {
			return c, usagef("--%s is %v: it must be above zero", name, d)
		}
	}
	if c.Slots < 1 && cmd.Flags().Changed("slots") {
		return c, usagef("--slots is %d: it must be at least 1", c.Slots)
	}
	c.Queues = map[string]time.Duration{}
	for _, queue := range p.queues {
		name, within := queue, c.Within
		if i := strings.LastIndex(queue, "="); i >= 0 {
			name = queue[:i]
			within, _ = time.ParseDuration(queue[i+1:])
			if within <= 0 {
				return c, usagef("--queue %s: the target must be a time above zero, as in %s=30s", queue, name)
			}
		}
		c.Queues[strings.TrimSpace(name)] = within
	}
	return c, p.check()
}
