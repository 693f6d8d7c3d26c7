//go:build !linux && !darwin

package checkpoint

func setTag(_, _ string) {}

func tagOf(string) string { return "" }
