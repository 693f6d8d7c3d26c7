// Package job says what a job is, with no Redis: its ID, every field of its record, its kind, its secrets, and
// the one table of its states and actions, in state.go. Package queue gives all of that to the scripts.
package job
