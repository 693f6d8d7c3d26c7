package admin_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

type order struct {
	Company string              `json:"company"`
	ID      int                 `json:"id"`
	UserID  int                 `json:"user_id"`
	Note    string              `json:"note"`
	Lines   map[string][]string `json:"lines,omitzero"`
}

const refusal = `smtp: 503 from https://mail.example: column "hired_on": "03/04/2024" is Odd`

func TestSearchFindsWhatPeopleType(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		ship := worker.Define[order]("order.ship", worker.MaxAttempts(1), worker.Tenant("company"))
		bill := worker.Define[order]("order.bill", worker.Queue("money"))
		ship.Handle(f.Worker, func(context.Context, *worker.Job[order]) error { return errors.New(refusal) })
		failed := must.Get(ship.Enqueue(t.Context(), f.client, order{Company: "acme", ID: 7, UserID: 9}, worker.Tags("Rush")))
		f.Drain()
		long := must.Get(bill.Enqueue(t.Context(), f.client, order{Company: "globex", ID: 15030, UserID: 7, Note: `for Acme R&D "Zoë"`}))
		exact := must.Get(bill.Enqueue(t.Context(), f.client, order{Company: "initech", ID: 503, Lines: map[string][]string{"sku": {"bolt", "nut"}}}))

		for search, want := range map[string][]string{
			"acme":                     {failed, long},
			"company: acme":            {failed},
			"Company:ACME":             {failed},
			`{"company":"acme","id":7`: {failed},
			`"id":503`:                 {exact},
			"company: acme · id: 7 · note:  · user…": {failed},
			`lines: {"sku":["bolt","nut"]}`:          {exact},
			"sku: nut":                               {exact},
			"lines: nut":                             {exact},
			"id: 7":                                  {failed},
			"acme globex":                            {long},
			`"for acme"`:                             {long},
			"“for acme”":                             {long},
			"company=acme":                           {failed},
			"0026":                                   nil,
			`"acme for"`:                             nil,
			`note: "acme r&d"`:                       {long},
			`"ZOË`:                                   {long},
			"order.bill":                             {long, exact},
			"kind: ship":                             {failed},
			"queue: money":                           {long, exact},
			"tenant: acme":                           {failed},
			"rush":                                   {failed},
			"tag: RUSH":                              {failed},
			"tag: acme":                              nil,
			"503":                                    {failed, exact},
			"error: 503":                             {failed},
			"1503":                                   nil,
			refusal:                                  {failed},
			"https://mail.example":                   {failed},
			failed[:12]:                              nil,
			"…":                                      nil,
			"·":                                      nil,
		} {
			filter := admin.Filter{Search: search}
			if got := f.list(filter, 2); !sameJobs(got, want) {
				t.Errorf("%s found %v, want %v", search, got, want)
			}
			if got := must.Get(f.Select(t.Context(), admin.Delete, filter)).Jobs; got != len(want) {
				t.Errorf("%s selected %d jobs, want %d", search, got, len(want))
			}
		}
	})
}

func TestAParentsIDFindsItAndThenItsChildren(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		f.add(mail, 3)
		parent := f.startFamily(4, func(context.Context, *worker.Job[task]) error { return errors.New("no") })
		found := f.list(admin.Filter{Search: strings.ToUpper(parent)}, 1)
		children := f.list(admin.Filter{Search: "parent: " + parent}, 3)
		if len(children) != 4 || found[0] != parent || !sameJobs(found[1:], children) {
			t.Errorf("its ID found %v, and its children are %v", found, children)
		}
	})
}

func TestTheIDOfAJobWithNoChildrenReadsNoList(t *testing.T) {
	f := newFleet(t, redistest.Mini(t))
	id := f.add(mail, 20)[7]
	if page := must.Get(f.Jobs(t.Context(), admin.Filter{Search: id}, "", 5)); len(page.Jobs) != 1 || page.Examined > 0 || page.Next != "" {
		t.Errorf("got %+v", page)
	}
}

func TestAPageShowsLargeArgumentsUpToAMebibyte(t *testing.T) {
	each(t, func(t *testing.T, f fleet) {
		kind := worker.Define[login]("login", worker.Secret("token"))
		for _, size := range []int{3000, 3000, 600_000} {
			must.Get(kind.Enqueue(t.Context(), f.client, login{User: strings.Repeat("a", size), Token: "hunter"}))
		}
		jobs := must.Get(f.Jobs(t.Context(), admin.Filter{}, "", 10)).Jobs
		shown := slices.DeleteFunc(jobs, func(job admin.Job) bool { return job.Args == nil })
		if text := string(must.Get(json.Marshal(shown))); len(shown) != 2 || len(text) > 10_000 || strings.Contains(text, "hunter") {
			t.Errorf("%d jobs show their arguments: %.200s", len(shown), text)
		}
	})
}
