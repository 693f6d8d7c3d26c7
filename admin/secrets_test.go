package admin_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

type login struct {
	User  string              `json:"user"`
	Token string              `json:"token"`
	Vault map[string][]string `json:"vault"`
	Fail  bool                `json:"fail"`
}

// Every spelling of either secret holds "hunter".
const token, nested = `hunter"2 <&>`, "deep-hunter"

func defineLogin(options ...worker.KindOption) *worker.Kind[login] {
	after := worker.Define[worker.Ended[login]]("login.ended")
	return worker.Define[login]("login", append(options, worker.MaxAttempts(1), worker.LimitPer(1, "token"), worker.Finally(after))...)
}

// blab repeats its secrets wherever a job can.
func blab(ctx context.Context, job *worker.Job[login]) error {
	text := fmt.Sprintf("%s %q %s %s", token, token, url.QueryEscape(token), nested)
	_, err := iteration.Each(ctx, job, "rows", iteration.Slice([]int{1}), func(context.Context, int) error {
		return iteration.Reject(progress.RowError{Column: nested, Value: token, Message: text})
	})
	if job.Args.Fail {
		return errors.New(text)
	}
	return errors.Join(err, worker.SetResult(job, map[string]any{"token": "a new hunter", "echo": []string{text}, nested: 1}))
}

func TestSecretsLeaveByNoDoor(t *testing.T) {
	open, guarded := defineLogin(), defineLogin(worker.Secret("token", "vault"))
	for name, c := range map[string]struct{ enqueuer, runner, published *worker.Kind[login] }{
		"secret throughout":  {guarded, guarded, guarded},
		"made secret later":  {open, open, guarded},
		"no worker yet runs": {guarded, nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, func(t *testing.T, f fleet) {
				ctx := t.Context()
				add := func(user string, fail bool) {
					must.Get(c.enqueuer.Enqueue(ctx, f.client, login{user, token, map[string][]string{"keys": {nested}}, fail}, worker.Tags(nested)))
				}
				add("ada", false)
				add("ada", true)
				add("ada"+strings.Repeat(".", 3000), true)
				if c.runner != nil {
					c.runner.Handle(f.Worker, blab)
					f.Drain()
					f.Worker = worker.New(f.client, quiet)
					c.published.Handle(f.Worker, blab)
					f.Drain()
				}
				add("ada", false)
				must.Do(recurring.Put(ctx, f.client, recurring.Task{Key: "t", Kind: "login", Schedule: "every day", Args: login{Token: token}}))

				var out strings.Builder
				write := func(value any) { must.Do(json.NewEncoder(&out).Encode(value)) }
				limits, _, err := f.Limits(ctx, 0, 10)
				must.Do(err)
				write(limits)
				write(must.Get(f.Recurring(ctx, "", 10)))
				write(must.Get(f.Jobs(ctx, admin.Filter{}, "", 100)))
				for _, id := range f.list(admin.Filter{}, 100) {
					write(must.Get(f.Job(ctx, id)))
					write(must.Get(f.Jobs(ctx, admin.Filter{Search: id}, "", 1)))
					write(must.Get(f.Admin.RowErrors(ctx, id, "rows", 0, 10)))
					must.Do(f.WriteReport(ctx, &out, id))
				}
				if before, _, leaks := strings.Cut(out.String(), "hunter"); leaks {
					t.Errorf("a secret follows %s", before[max(len(before)-300, 0):])
				}
				if !strings.HasSuffix(limits[0].Key, admin.Redacted) {
					t.Errorf("the limit key is %q", limits[0].Key)
				}
				if found := f.list(admin.Filter{Search: "hunter"}, 100); len(found) > 0 {
					t.Errorf("searching for a secret found %v", found)
				}
				if found := f.list(admin.Filter{Search: `"ada`, Kind: "login"}, 100); len(found) != 4 {
					t.Errorf("searching for what is not secret found %v", found)
				}
			})
		})
	}
}
