package main

import (
	"context"
	"time"

	"github.com/baton/baton/worker"
)

type invoiceArgs struct {
	Company string    `json:"company"`
	Number  int64     `json:"number"`
	Amount  float64   `json:"amount"`
	Draft   bool      `json:"draft"`
	Due     time.Time `json:"due"`
	Lines   []string  `json:"lines"`
	Note    *string   `json:"note"`
}

// No worker handles these kinds, so their jobs hold their keys.
var (
	byArguments = worker.Define[invoiceArgs]("by.arguments", worker.Unique(worker.UntilEnded))
	byFields    = worker.Define[invoiceArgs]("by.fields", worker.Unique(worker.UntilStarted, "company", "number", "draft"))
	byText      = worker.Define[string]("by.text", worker.Unique(worker.UntilEnded))
	byLimit     = worker.Define[invoiceArgs]("by.limit", worker.Unique(worker.UntilEnded), worker.LimitPer(1, "company"), worker.Secret("company"))
	plain       = worker.Define[invoiceArgs]("plain")
	limited     = worker.Define[invoiceArgs]("limited", worker.LimitPer(1, "company"))
	rated       = worker.Define[invoiceArgs]("rated", worker.RatePer(1, time.Hour, "company"))
)

var (
	acme          = companyArgs{"acme"}
	sparseInvoice = invoiceArgs{Company: "acme"}
	fullInvoice   = invoiceArgs{"R&D <Zoë>", 1 << 60, 1e21, true, time.Date(2024, 3, 4, 5, 6, 7, 8, time.UTC), []string{"a", ""}, new("paid")}
)

// cases are the jobs that can be enqueued, by name.
var cases = map[string]func(context.Context, *worker.Client) (string, error){
	"import":      enqueueing(importStaff, acme),
	"load":        enqueueing(loadStaff, acme),
	"export":      enqueueing(exportStaff, acme),
	"slice":       enqueueing(addUp, acme),
	"short":       enqueueing(countToThree, acme),
	"unprocessed": enqueueing(catchUp, acme),
	"root":        enqueueing(root, acme, worker.Tags("company:acme"), worker.Header("trace", "1")),

	"key of all arguments":          enqueueing(byArguments, fullInvoice),
	"key of zero values":            enqueueing(byArguments, sparseInvoice),
	"key of some fields":            enqueueing(byFields, fullInvoice),
	"key of some zero fields":       enqueueing(byFields, sparseInvoice),
	"key of a string":               enqueueing(byText, "acme"),
	"key that is chosen":            enqueueing(byArguments, fullInvoice, worker.UniqueKey("march")),
	"key under a limit":             enqueueing(byLimit, fullInvoice),
	"key of a request":              enqueueing(plain, fullInvoice, worker.IdempotencyKey("request 1", time.Hour)),
	"key of a request with a limit": enqueueing(limited, fullInvoice, worker.IdempotencyKey("request 2", time.Hour)),
	"key of a request with a rate":  enqueueing(rated, fullInvoice, worker.IdempotencyKey("request 3", time.Hour)),
	"key of a unique request":       enqueueing(byText, "globex", worker.IdempotencyKey("request 4", time.Hour)),
}

func enqueueing[A any](kind *worker.Kind[A], args A, options ...worker.EnqueueOption) func(context.Context, *worker.Client) (string, error) {
	return func(ctx context.Context, client *worker.Client) (string, error) {
		return kind.Enqueue(ctx, client, args, options...)
	}
}
