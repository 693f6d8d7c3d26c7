package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/baton/baton/bench/scaling"
)

func init() {
	register(comparison{
		name: "autoscale", work: "simulated days: a tuned HPA's worker-hours over Baton's, on Baton's worst workload",
		unit: "times", limit: 1,
		contenders: []contender{{baton, simulateScaling}},
	})
}

// firstSeed lies past 1 and 2, the seeds on which the controller's constants were tuned.
const firstSeed = 1001

// simulateScaling gives each round days of its own. The HPA is tuned on the very days that it is
// scored on. A workload on which Baton is late scores 0.
func simulateScaling(t *trial) (float64, error) {
	count := 3
	if t.quick {
		count = 1
	}
	worst := math.Inf(1)
	var table strings.Builder
	for _, w := range scaling.Workloads {
		if err := t.ctx.Err(); err != nil {
			return 0, err
		}
		var days []scaling.Day
		for i := range count {
			days = append(days, w.Draw(uint64(firstSeed+t.round*count+i)))
		}
		ours := scaling.Run(days, scaling.Controller)
		hpa, theirs, ok := scaling.TuneHPA(days)
		if !ok {
			return 0, fmt.Errorf("%s: no HPA meets the target", w.Name)
		}
		worst = min(worst, theirs.WorkerHours/ours.WorkerHours)
		if ours.LateShare() > scaling.MostLate {
			worst = 0
		}
		fmt.Fprintf(&table, "\n    %s (the work alone is %.1f worker-hours)", w.Name, scaling.LeastHours(days))
		fmt.Fprintf(&table, "\n      baton       %v", ours)
		fmt.Fprintf(&table, "\n      tuned HPA   %v  (%v)", theirs, hpa)
		fmt.Fprintf(&table, "\n      plain rule  %v", scaling.Run(days, scaling.PlainRule))
	}
	t.note = table.String()
	return worst, nil
}
