package job

// A job may wait a moment between its claim and its start, unless a rule takes the claim for the start, or
// shares out slots. This file is all that decides which jobs may.

// MayWait reports whether a worker may claim the kind's jobs before it has slots for them.
func (k *Kind) MayWait() bool {
	return k.Limit == 0 && k.Rate == 0 && k.TenantBy == "" && !k.UntilStart && k.Quiet == 0
}

// MayWait is the same for a job, which may be from before its kind changed. One that was held in a crash must not
// be blamed for another, and large arguments would take too long to read. A child that has been claimed keeps its
// idempotency key from the child that replaces it.
func (m *Meta) MayWait() bool {
	return m.Gate == "" && m.Rate == "" && m.Tenant == "" && !m.UntilStart && m.Debounce == "" && m.Streak == 0 && !m.Large &&
		(m.Once == "" || m.Parent == "")
}
