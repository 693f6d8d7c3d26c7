package job

import "time"

// Grants say who may start a kind's jobs from outside the application.
type Grants struct {
	Dashboard bool `json:"dashboard,omitzero"`
	API       bool `json:"api,omitzero"`
}

// briefKeep is as long as any job is known to have completed. For these kinds its record must last that long
// too: whoever started it is looking at its page, and the API answers only if it can tell the job's kind.
func (g Grants) briefKeep() Millis {
	if g.Dashboard || g.API {
		return MillisIn(10 * time.Minute)
	}
	return 0
}
