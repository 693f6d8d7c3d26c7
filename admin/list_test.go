package admin_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

var (
	mail   = worker.Define[task]("mail")
	report = worker.Define[task]("report", worker.Queue("slow"))
	doomed = worker.Define[task]("doomed", worker.MaxAttempts(1))
)

func sameJobs(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func TestPagesHoldEachMatchOnce(t *testing.T) {
	test := func(t *testing.T, f fleet) {
		f.handle(doomed, errors.New("the Mailbox is full"))
		dead := f.add(doomed, 7, worker.Tags("acme"))
		f.Drain()
		mails, reports := f.add(mail, 40), f.add(report, 12, worker.Tags("acme"))
		later := f.add(mail, 5, worker.After(time.Hour), worker.Queue("slow"))
		odd := must.Get(mail.Enqueue(t.Context(), f.client, task{Text: `R&D "Zoë"` + strings.Repeat(".", 5000)}, worker.After(time.Hour)))
		for filter, want := range map[admin.Filter][]string{
			{}:                                 slices.Concat(dead, mails, reports, later, []string{odd}),
			{State: worker.Ready}:              slices.Concat(mails, reports),
			{State: worker.Dead}:               dead,
			{Queue: "slow"}:                    slices.Concat(reports, later),
			{Queue: "slow", Kind: "mail"}:      later,
			{Tag: "acme"}:                      slices.Concat(dead, reports),
			{Tag: "acme", State: worker.Dead}:  dead,
			{Search: "mailbox IS"}:             dead,
			{Search: `r&d "ZOË`}:               {odd},
			{Search: " " + mails[3]}:           {mails[3]},
			{Search: mails[3], Kind: "report"}: nil,
			{Kind: "none"}:                     nil,
		} {
			for _, limit := range []int{7, 1000} {
				if got := f.list(filter, limit); !sameJobs(got, want) {
					t.Errorf("%+v in pages of %d: %d jobs, want %d", filter, limit, len(got), len(want))
				}
			}
		}
	}
	each(t, test)
	t.Run("cluster", func(t *testing.T) { test(t, newFleet(t, redistest.RealCluster(t, false).Client(t))) })
}

func TestReadyJobsAreListedInTheOrderTheyWillRun(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		var want []string
		for i := range 30 {
			kind := []*worker.Kind[task]{mail, mail, mail, report}[i%4]
			want = append(want, f.add(kind, 1, worker.Priority(15-i))...)
		}
		if got := f.list(admin.Filter{State: worker.Ready}, 4); !slices.Equal(got, want) {
			t.Errorf("got %v\nwant %v", got, want)
		}
	})
}

func TestAPageFollowsOnWhenEarlierJobsHaveGone(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		f.add(mail, 30, worker.Tags("t"))
		for _, filter := range []admin.Filter{{State: worker.Ready}, {Tag: "t"}} {
			all := f.list(filter, 100)
			first := must.Get(f.Jobs(t.Context(), filter, "", 10))
			for _, job := range first.Jobs {
				must.Do(f.Act(t.Context(), admin.Delete, job.ID))
			}
			if second := must.Get(f.Jobs(t.Context(), filter, first.Next, 10)); second.Jobs[0].ID != all[10] {
				t.Errorf("%+v went on from job %d, want 10", filter, slices.Index(all, second.Jobs[0].ID))
			}
		}
	})
}

func TestASearchLooksAtASliceAndSaysWhereToGoOn(t *testing.T) {
	f := newFleet(t, redistest.Real(t).Client(t))
	ids := f.add(mail, 5000)
	filter := admin.Filter{Search: `"n":4999`}
	if page := must.Get(f.Jobs(t.Context(), filter, "", 10)); len(page.Jobs) > 0 || page.Next == "" {
		t.Errorf("the first page is %+v", page)
	}
	if got := f.list(filter, 10); !slices.Equal(got, ids[4999:]) {
		t.Errorf("found %v", got)
	}
}

func TestBadRequestsSayWhy(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	errOf := func(_ any, err error) error { return err }
	for cause, err := range map[string]error{
		`no state "ded"`:          errOf(f.Jobs(t.Context(), admin.Filter{State: "ded"}, "", 1)),
		"the limit is 0":          errOf(f.Jobs(t.Context(), admin.Filter{}, "", 0)),
		"cursor":                  errOf(f.Jobs(t.Context(), admin.Filter{State: worker.Dead}, "ready.1.x", 1)),
		"offset":                  func() error { _, _, err := f.Limits(t.Context(), -1, 1); return err }(),
		`no action "nuke"`:        f.Act(t.Context(), "nuke", "x"),
		"not apply to ready jobs": errOf(f.ActOnAll(t.Context(), admin.Retry, admin.Filter{State: worker.Ready})),
	} {
		if !errors.Is(err, admin.ErrInvalid) || !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func FuzzCursor(f *testing.F) {
	client := must.Get(worker.NewClient(redistest.Mini(f)))
	must.Get(mail.Enqueue(f.Context(), client, task{}))
	f.Add("ready.-5.abc")
	f.Add("dead.9223372036854775807.<b>")
	f.Fuzz(func(t *testing.T, cursor string) {
		if _, err := admin.New(client).Jobs(t.Context(), admin.Filter{}, cursor, 5); err != nil && !errors.Is(err, admin.ErrInvalid) {
			t.Error(err)
		}
	})
}
