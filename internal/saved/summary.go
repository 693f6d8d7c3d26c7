package saved

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/job"
)

// Keys of its own cost a completed job over a kilobyte. One that has nothing to report but a few steps keeps them
// in its record instead, as a summary: for each step a line with its counts, name, sort and file version.
const maxSummary = 1024

// Summarise returns the summary of a job that has completed, or "" if that cannot hold what readers see of its steps.
func Summarise(steps []Step) string {
	summary := make([]byte, 0, 128)
	for _, s := range steps {
		if !s.Finished || s.Failed > 0 || s.Sort == SortFanOut || strings.Contains(s.Version, "\n") {
			return ""
		}
		for _, count := range []int64{s.Done, s.Position, s.Size, int64(s.Elapsed), int64(s.Saved)} {
			summary = append(strconv.AppendInt(summary, count, 10), ' ')
		}
		summary = append(summary, "\t"+s.Name+"\t"+s.Sort+"\t"+s.Version+"\n"...)
		if len(summary) > maxSummary {
			return ""
		}
	}
	return string(summary)
}

func stepsIn(summary string) (steps []Step, _ error) {
	for line := range strings.Lines(summary) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 4)
		s := Step{Order: len(steps), Finished: true}
		if _, err := fmt.Sscan(fields[0], &s.Done, &s.Position, &s.Size, &s.Elapsed, &s.Saved); err != nil || len(fields) < 4 {
			return nil, job.ErrDamaged
		}
		s.Name, s.Sort, s.Version = fields[1], fields[2], fields[3]
		steps = append(steps, s)
	}
	return steps, nil
}
