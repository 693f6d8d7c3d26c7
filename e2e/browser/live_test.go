package browser_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/baton/baton/e2e/internal/chromium"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

func TestAPageSaysLiveOnlyWhileItIs(t *testing.T) {
	t.Parallel()
	client := must.Get(worker.NewClient(redistest.Mini(t)))
	id := must.Get(mail.Enqueue(t.Context(), client, 1))
	b := serve(t, client)
	b.Open("job?id=" + id)
	chromium.Eval[bool](b, `getSelection().selectAllChildren(document.querySelector("h1")); true`)
	b.See("#live", "Frozen by selection")
	must.Do(client.Pause(t.Context(), id))
	b.Do(chromedp.Click(chromedp.CSS("#live")))
	b.See("#state", "Paused")
	b.See("#live", "Live")

	must.Do(client.Delete(t.Context(), id))
	b.See("h1", "no longer kept")
	b.Await(`document.querySelector("main[data-live]")`)
}

func TestBackAfterAnActionShowsItsQuestion(t *testing.T) {
	t.Parallel()
	client := must.Get(worker.NewClient(redistest.Mini(t)))
	b := serve(t, client)
	b.Open("job?id=" + must.Get(mail.Enqueue(t.Context(), client, 1)))
	b.Click("#cancel")
	b.Click("#confirm")
	b.Do(chromedp.NavigateBack())
	b.See("h1", "Cancel this job?")
}

func TestASearchFillsItsPageFromALongList(t *testing.T) {
	t.Parallel()
	client := must.Get(worker.NewClient(redistest.Real(t).Client(t)))
	args := make([]int, 40_000)
	args[15_000], args[39_000] = 503, 503
	must.Get(mail.EnqueueMany(t.Context(), client, args))
	b := serve(t, client)
	b.Open("jobs?q=503")
	b.See("#rest", "That is all: 2 jobs found")
	if rows := chromium.Eval[int](b, `document.querySelectorAll("#results tbody tr").length`); rows != 2 {
		t.Errorf("the page lists %d jobs", rows)
	}
}
