package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/signals"
)

const entryPrefix = "journal: "

// An entry is a line of a worker's output, which says that a unit or a short job has begun.
type entry struct {
	Kind  string
	N     int64  // which unit or job, from 1
	Key   string // the unit's iteration.Key, or the job's ID
	Value string // what it was given
}

func record(e entry) {
	line, _ := json.Marshal(e) // strings and numbers always encode
	fmt.Println(entryPrefix + string(line))
}

// unit records a unit of a long loop. It holds the chosen one, so that a signal finds the loop at a known
// place however slow the machine is.
func (a *app) unit(ctx context.Context, kind string, n int64, value string) {
	record(entry{kind, n, iteration.Key(ctx), value})
	if n != a.holdAt {
		return
	}
	for !signals.ShuttingDown(ctx) {
		time.Sleep(5 * time.Millisecond)
	}
	time.Sleep(300 * time.Millisecond) // the worker tells its loops a moment after it hears the signal
}
