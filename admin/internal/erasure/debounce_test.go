package erasure_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

var debounced = worker.Define[args]("debounced", worker.Debounce(time.Hour, 2*time.Hour, "company"), finally)

// startDebouncedChild returns the ID of a parent that waits for a debounced child with a key.
func (d drill) startDebouncedChild(key string) string {
	id := d.site.enqueue(branch, key)
	d.Drain()
	return id
}

func (d drill) handleDebounced(handler func(context.Context, *job) error) {
	debounced.Handle(d.Worker, handler)
	branch.Handle(d.Worker, func(ctx context.Context, j *job) error {
		return fanOut(ctx, j, debounced.Child(j.Args, worker.Tags(tagOf(j.Args.Note))))
	})
}

// mergeInto enqueues a marker, with its tag, from outside any family.
func (d drill) mergeInto(key, marker string) string {
	return must.Get(debounced.Enqueue(d.site.Context(), d.Client, args{key, marker}, worker.Tags(tagOf(marker))))
}

func TestAnEnqueueThatReplacedAChildKeepsAllItsWorkWhenTheChildsTagOrParentGoes(t *testing.T) {
	for name, remove := range map[string]func(d drill, parent string){
		"tag":    func(d drill, _ string) { d.erase(admin.Erasure{Tag: tagOf(leaver)}) },
		"parent": drill.delete,
	} {
		for _, wait := range []time.Duration{0, 61 * time.Minute} {
			t.Run(fmt.Sprint(name, " after ", wait), func(t *testing.T) {
				eachDrill(t, func(t *testing.T, d drill) {
					sleeper, woken := worker.Define[args]("sleeper"), 0
					sleeper.Handle(d.Worker, func(ctx context.Context, j *job) error {
						err := sleep(ctx, j)
						if err == nil && j.Args.Note == stayer {
							woken++
						}
						return err
					})
					d.handleDebounced(func(ctx context.Context, j *job) error {
						return fanOut(ctx, j, slices.Repeat([]worker.Child{sleeper.Child(j.Args)}, 24)...)
					})
					id, unrelated := d.startDebouncedChild(leaver), d.startDebouncedChild("other")
					d.mergeInto(leaver, stayer)
					d.pass(wait)
					remove(d, id)
					d.delete(unrelated) // which has every job looked at again
					d.pass(2 * time.Hour)
					d.pass(2 * time.Hour)
					if woken != 24 {
						t.Errorf("%d of its 24 children completed", woken)
					}
				})
			})
		}
	}
}

func TestDeletingAParentSparesTheFinaliserOfAChildThatOthersEnqueuedToo(t *testing.T) {
	eachDrill(t, func(t *testing.T, d drill) {
		d.handleDebounced(func(context.Context, *job) error { return nil })
		id := d.startDebouncedChild(leaver)
		shared := d.mergeInto(leaver, stayer)
		d.pass(2 * time.Hour)
		d.delete(id)
		if _, err := d.Client.Status(t.Context(), shared+"-1"); err != nil {
			t.Error(err)
		}
	})
}

func TestErasingATagTakesAMergedEnqueuesResultFromTheTwinsParent(t *testing.T) {
	eachDrill(t, func(t *testing.T, d drill) {
		brief := worker.Define[args]("brief", worker.Debounce(time.Minute, time.Hour, "company"), worker.Keep(time.Hour))
		brief.Handle(d.Worker, func(_ context.Context, j *job) error { return worker.SetResult(j, j.Args.Note) })
		branch.Handle(d.Worker, func(ctx context.Context, j *job) error { return fanOut(ctx, j, brief.Child(j.Args)) })
		d.startDebouncedChild(stayer)
		must.Get(brief.Enqueue(t.Context(), d.Client, args{stayer, leaver}, worker.Tags(tagOf(leaver))))
		d.pass(2 * time.Minute)
		d.pass(2 * time.Hour) // the child expires
		d.erase(admin.Erasure{Tag: tagOf(leaver)})
		d.expectNowhere(leaver)
	})
}
