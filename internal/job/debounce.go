package job

// MergedFields are those of a record that a debounced enqueue replaces in its twin, besides the payload.
var MergedFields = []string{"k", "q", "p", "keep", "tags", "hidden", "weight", "rate", "rules", "secret"}

// debounceKey is scoped within the tenant too, so that none can replace another's arguments.
func (k *Kind) debounceKey(m *Meta, chosen string, args arguments) string {
	return Digest(k.uniqueKey(m.Gate, chosen, args) + m.Tenant)
}
