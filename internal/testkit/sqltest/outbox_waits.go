package sqltest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

func (f *fixture[Tx]) relayDebounces() {
	type edit struct {
		Document string
		Text     string
	}
	kind := worker.Define[edit]("reindex", worker.Debounce(time.Minute, time.Hour, "Document"))
	var ran, ids []string
	kind.Handle(f.Worker, func(_ context.Context, job *worker.Job[edit]) error {
		ran = append(ran, job.Args.Text)
		return nil
	})
	for _, text := range []string{"first", strings.Repeat("x", 5000), "last"} {
		f.transact(true, func(client *worker.Client) {
			ids = append(ids, must.Get(kind.Enqueue(f.Context(), client, edit{"handbook", text})))
		})
	}
	if err := f.Client.Signal(f.Context(), ids[0], "go", nil); !errors.Is(err, worker.ErrWrongState) {
		f.Fatalf("a signal to a pending job returned %v", err)
	}
	f.relay()
	if leadsTo := f.Status(ids[2]).ID; leadsTo != ids[0] {
		f.Fatalf("the last ID leads to %s, want %s", leadsTo, ids[0])
	}
	f.Advance(time.Minute)
	f.Drain()
	if !slices.Equal(ran, []string{"last"}) {
		f.Fatalf("ran %.20q", ran)
	}
}
