package job

// StoredTags returns the tags by which the job can be erased: that of its tenant, and its own.
func (m Meta) StoredTags() []string {
	m.joinTenant()
	return m.Tags
}

// TenantIn returns the tenant that a job with these arguments would have, or "" if they name none.
func (k *Kind) TenantIn(args []byte) string {
	parsed, err := parseArguments(args)
	if err != nil || k.TenantBy == "" {
		return ""
	}
	tenant, _ := k.tenantOf(parsed) // it is empty after an error that matters here
	return tenant
}

// Mentions reports whether a field of the arguments has a text as its value.
func Mentions(args []byte, text string) bool {
	parsed, _ := parseArguments(args) // what is not JSON has no fields
	object, _ := parsed.value.(map[string]any)
	for field := range object {
		if field != "" && parsed.text(field) == text {
			return true
		}
	}
	return false
}
