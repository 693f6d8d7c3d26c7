package main

import (
	"fmt"
	"time"
)

// An entry is a line of history. It is put into words only if it is printed.
type entry struct {
	at     time.Duration
	job    *job
	format string
	values []any
}

func (m *model) note(j *job, format string, values ...any) {
	m.log = append(m.log, entry{time.Since(m.began), j, format, values})
}

// history returns the last that happened to some jobs.
func (m *model) history(jobs []*job) (lines []string) {
	concerned := map[*job]bool{}
	for _, j := range jobs {
		concerned[j] = true
	}
	for _, e := range m.log {
		if m.verbose || concerned[e.job] || len(jobs) == 0 && e.job == nil {
			lines = append(lines, fmt.Sprintf("%9.4fs  %-22s %s", e.at.Seconds(), e.job, fmt.Sprintf(e.format, e.values...)))
		}
	}
	if m.verbose {
		return lines
	}
	return lines[max(len(lines)-30, 0):]
}

func (j *job) String() string {
	if j == nil {
		return ""
	}
	return fmt.Sprintf("%s %s (%s)", j.kind, j.args.Name, j.id[min(19, len(j.id)):])
}
