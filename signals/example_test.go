package signals_test

import (
	"context"
	"fmt"

	"github.com/baton/baton/signals"
)

func Example() {
	parent, stop := context.WithCancel(context.Background())
	defer stop()
	ctx := signals.Detach(signals.Watch(parent))

	for unit := 1; !signals.ShuttingDown(ctx); unit++ {
		if unit == 2 {
			stop() // as SIGTERM would
		}
		fmt.Println("finished unit", unit, "with context error", ctx.Err())
	}
	// Output:
	// finished unit 1 with context error <nil>
	// finished unit 2 with context error <nil>
}
