package run

import (
	"context"
	"fmt"
	"strings"
	"sync"
)

// A Sweeper removes one thing outside Redis that an ended job left behind. It must be idempotent.
type Sweeper func(ctx context.Context, address string) error

var sweepers sync.Map // sort → Sweeper

// RegisterSweeper lets this process's workers remove leftovers of a sort.
func RegisterSweeper(sort string, s Sweeper) { sweepers.Store(sort, s) }

// Leftover names a leftover for Commit.AddLeftover. Once the job has completed, or been cancelled,
// restarted, deleted or trimmed, some worker gives the address to the sort's Sweeper until that succeeds.
func Leftover(sort, address string) string { return sort + " " + address }

// Sweep removes a leftover.
func Sweep(ctx context.Context, leftover string) error {
	sort, address, _ := strings.Cut(leftover, " ")
	sweeper, ok := sweepers.Load(sort)
	if !ok {
		return fmt.Errorf("this program cannot remove leftovers of sort %q", sort)
	}
	return sweeper.(Sweeper)(ctx, address)
}
