package job

import "github.com/baton/baton/internal/codec"

// LargePayload is the size above which a payload is stored apart from its record, so that Lua never copies it.
const LargePayload = 2048

// A plain job is one that no script has to look inside: it is stored as it was encoded, and completing it takes no more
// than deleting its record and leaving its slot and its tags, or storing a record that its worker has written. This file
// is all that decides which jobs are.

// Plain reports whether nothing in the record needs a script's attention when the job completes.
func (m *Meta) Plain() bool { return m.Parent == "" && m.plainButForParent() }

func (m *Meta) plainButForParent() bool {
	return m.Keep == 0 && m.Brief == 0 && m.Unique == "" && m.Once == "" &&
		(m.Rules == nil || m.Rules.Finally == nil) && !m.Large && !m.Logged && !m.Stored
}

// Tagged reports whether the job is listed under a tag or a tenant.
func (m *Meta) Tagged() bool { return m.Tags != nil || m.Tenant != "" }

// startsPlain reports whether a new job of a kind can go straight into its ready index. A parent must hear of a child
// that may not restart.
func (m *Meta) startsPlain(kind *Kind, payload string) bool {
	return m.plainButForParent() && (m.Parent == "" || !m.NoRestart) &&
		!m.Tagged() && !kind.HasKeys() && m.Due == 0 && m.Delay == 0 && len(payload) <= LargePayload
}

// EndsPlain reports whether a run's outcome can be reported by the job's ID alone.
func (m *Meta) EndsPlain(kind *Kind, o *Outcome) bool {
	return o.Commits == 0 && o.Summary == "" && m.completesPlain(kind, o)
}

// EndsSummarised reports whether a run's outcome can be reported by [Record.Summarised].
func (m *Meta) EndsSummarised(kind *Kind, o *Outcome) bool {
	return o.Summary != "" && m.Runs == 0 && m.Gate == "" && m.completesPlain(kind, o)
}

// completesPlain looks at the kind too, which may have gained a finaliser since the job was enqueued.
func (m *Meta) completesPlain(kind *Kind, o *Outcome) bool {
	return o.Ending == EndCompleted && o.Result == "" && kind.Finally == nil && m.Plain()
}

// Summarised returns the record of a job that has completed in its first run. It lacks its opening brace, and the
// fields that Redis puts after that.
func (r *Record) Summarised(o *Outcome) string {
	ending := codec.EncodeOwn(struct {
		State   State  `json:"s"`
		Runs    int    `json:"runs"`
		Ran     Millis `json:"ran"`
		By      string `json:"by"`
		Done    int64  `json:"done,omitzero"`
		Summary string `json:"summary"`
	}{Completed, 1, o.Ran, o.By, o.Done, o.Summary})
	return string(ending[1:len(ending)-1]) + "," + r.Fields[1:] + "\n" + r.Payload
}
