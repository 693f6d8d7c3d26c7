package job

// LargePayload is the size above which a payload is stored apart from its record, so that Lua never copies it.
const LargePayload = 2048

// A plain job is one that no script has to look inside: it is stored as it was encoded, and completing it
// takes no more than deleting its record and leaving its slot and its tags. This file is all that decides which jobs are.

// Plain reports whether nothing in the record needs a script's attention when the job completes.
func (m *Meta) Plain() bool {
	return m.Keep == 0 && m.Brief == 0 && m.Unique == "" && m.Once == "" &&
		(m.Rules == nil || m.Rules.Finally == nil) && m.Parent == "" && !m.Large && !m.Logged && !m.Stored
}

// Tagged reports whether the job is listed under a tag or a tenant.
func (m *Meta) Tagged() bool { return m.Tags != nil || m.Tenant != "" }

// startsPlain reports whether a new job of a kind can go straight into its ready index.
func (m *Meta) startsPlain(kind *Kind, payload string) bool {
	return m.Plain() && !m.Tagged() && !kind.HasKeys() && m.Due == 0 && m.Delay == 0 && len(payload) <= LargePayload
}

// EndsPlain reports whether a run's outcome can be reported by the job's ID alone. The kind may have gained a
// finaliser since the job was enqueued.
func (m *Meta) EndsPlain(kind *Kind, o *Outcome) bool {
	return o.Ending == EndCompleted && o.Commits == 0 && o.Summary == "" && o.Result == "" && kind.Finally == nil && m.Plain()
}
