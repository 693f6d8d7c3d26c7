package job

// StoredTags returns the tags by which the job can be erased: that of its tenant, and its own.
func (m Meta) StoredTags() []string {
	m.joinTenant()
	return m.Tags
}
