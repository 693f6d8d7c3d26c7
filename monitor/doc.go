// Package monitor raises alerts about a fleet, and answers a platform's health probes.
//
// A [Monitor] checks [Rule] values against Redis. Each thing that breaks one fires once across the fleet,
// and once more when it recovers. Run a monitor in the workers, or apart from them so that it outlives them.
//
// Metrics and traces are in the packages below this one, which keep their dependencies to themselves.
package monitor
