package main

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/baton/baton/autoscale"
)

func scalePlanCommand() *cobra.Command {
	var (
		kind   autoscale.Kind
		queue  autoscale.Queue
		demand autoscale.Demand
		rate   float64
		bounds bounds
	)
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Answer a what-if, without Redis",
		Long:  "Print how many replicas start every job in time. The last line is the count alone.",
		Example: `  baton scale plan --jobs 7500 --mean 300ms --within 30s --slots 1
  baton scale plan --rate 200 --mean 2s --slots 20`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case !cmd.Flags().Changed("jobs") && !cmd.Flags().Changed("rate"):
				return usagef("there is no work to plan for: give --jobs, --rate or both")
			case kind.Mean <= 0:
				return usagef("--mean is %v: give the mean run time of a job, such as 300ms", kind.Mean)
			case queue.Within <= 0:
				return usagef("--within is %v: give the longest that a job should wait, such as 30s", queue.Within)
			case demand.Slots < 1:
				return usagef("--slots is %d: it must be at least 1", demand.Slots)
			case kind.Waiting < 0:
				return usagef("--jobs is %d: it cannot be negative", kind.Waiting)
			case rate < 0 || math.IsNaN(rate) || math.IsInf(rate, 0):
				return usagef("--rate is %v: give a number of jobs a second, from 0 up", rate)
			case demand.Live < 0 || demand.Boot < 0:
				return usagef("--live (%d) and --boot (%v) cannot be negative", demand.Live, demand.Boot)
			}
			if err := bounds.check(); err != nil {
				return err
			}
			queue.Arriving, queue.Kinds = rate*kind.Mean.Seconds(), []autoscale.Kind{kind}
			demand.Queues = []autoscale.Queue{queue}
			return printPlan(cmd, autoscale.Estimate(demand), bounds)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&kind.Waiting, "jobs", 0, "jobs waiting")
	flags.DurationVar(&kind.Mean, "mean", 0, "mean run time of a job")
	flags.DurationVar(&queue.Within, "within", autoscale.DefaultWithin, "longest that a job should wait")
	flags.Float64Var(&rate, "rate", 0, "jobs arriving each second")
	flags.IntVar(&demand.Slots, "slots", 1, "jobs that one replica runs at once")
	flags.IntVar(&demand.Live, "live", 0, "replicas that need no boot")
	flags.DurationVar(&demand.Boot, "boot", 0, "time that any other replica takes to start")
	bounds.register(cmd, 100)
	return cmd
}

func printPlan(cmd *cobra.Command, need autoscale.Need, b bounds) error {
	replicas := min(max(need.Replicas, b.min), b.max)
	text := need.Reason
	if replicas < need.Replicas {
		text += fmt.Sprintf("\nthe target needs %d replicas, but --max is %d", need.Replicas, b.max)
	} else if replicas > need.Replicas {
		text += fmt.Sprintf("\nthe target needs %d replicas, but --min is %d", need.Replicas, b.min)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\n%d\n", text, replicas)
	return err
}
