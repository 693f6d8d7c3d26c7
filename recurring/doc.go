// Package recurring enqueues jobs on schedules.
package recurring
