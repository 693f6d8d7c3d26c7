package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/recurring"
	"github.com/baton/baton/worker"
)

type (
	upload struct {
		Company string `json:"company"`
		File    string `json:"file"`
	}
	batch struct {
		Company string `json:"company"`
		First   int64  `json:"first,omitzero"`
		Last    int64  `json:"last,omitzero"`
	}
	email struct {
		To       string `json:"to"`
		Template string `json:"template"`
	}
	webhook struct {
		URL   string `json:"url"`
		Event string `json:"event"`
		Token string `json:"token"`
	}
	backfillArgs struct {
		Company string        `json:"company"`
		DryRun  bool          `json:"dry_run"`
		HiredBy time.Time     `json:"hired_by,omitzero"`
		Pause   time.Duration `json:"pause,omitzero"`
		Skip    []int64       `json:"skip,omitzero"`
	}
	approval struct {
		Approved bool   `json:"approved"`
		Note     string `json:"note,omitzero"`
	}
	employee struct {
		Name    string    `csv:"name"`
		Email   string    `csv:"email"`
		Salary  float64   `csv:"salary"`
		HiredOn time.Time `csv:"hired_on"`
	}
)

// brief keeps the embedded Redis small, however long the demo runs.
var brief = worker.Keep(10 * time.Minute)

var byCompany = worker.Tenant("company")

var (
	importStaff = worker.Define[upload]("employees.import", worker.Queue("imports"), byCompany, worker.LimitPer(1, "company"), worker.Unique(worker.UntilEnded), brief)
	runPayroll  = worker.Define[batch]("payroll.run", worker.Queue("payroll"), byCompany, worker.Unique(worker.UntilEnded), brief)
	payslips    = worker.Define[batch]("payroll.payslips", worker.Queue("payroll"), worker.LimitPer(2, "company"), brief)
	sendEmail   = worker.Define[email]("email.send", worker.Queue("mail"))
	deliver     = worker.Define[webhook]("webhook.deliver", worker.Secret("token"), worker.MaxAttempts(3))
	syncLedger  = worker.Define[batch]("ledger.sync", byCompany, worker.RatePer(2, 10*time.Second, "company"), brief)
	buildReport = worker.Define[batch]("report.build", byCompany, brief)
	backfill    = worker.Define[backfillArgs]("employees.backfill", worker.AllowDashboardStart(), byCompany, brief)
	payBonuses  = worker.Define[batch]("bonuses.pay", worker.Queue("payroll"), byCompany, worker.Unique(worker.UntilEnded), brief)
)

var tasks = []recurring.Task{
	{Key: "payroll", Kind: runPayroll.Name(), Args: batch{Company: "globex"}, Schedule: "*/2 * * * *", NoOverlap: true},
	{Key: "ledger", Kind: syncLedger.Name(), Args: batch{Company: "initech"}, Schedule: "every minute"},
	{Key: "headcount-report", Kind: buildReport.Name(), Args: batch{Company: "acme"}, Schedule: "*/3 * * * *"},
	{Key: "morning-digest", Kind: sendEmail.Name(), Args: email{"people@example.com", "digest"}, Schedule: "every weekday at 9:30am", TimeZone: "Europe/Paris"},
}

func handle(w *worker.Worker, uploads checkpoint.Bucket) {
	importStaff.Handle(w, func(ctx context.Context, job *worker.Job[upload]) error {
		if err := iteration.Do(ctx, job, "scan", func(ctx context.Context) error { return work(ctx, 300*time.Millisecond) }); err != nil {
			return err
		}
		tally, err := iteration.Each(ctx, job, "rows", iteration.CSV[employee](uploads, job.Args.File), func(ctx context.Context, e employee) error {
			if !strings.Contains(e.Email, "@") {
				return iteration.Reject(progress.RowError{Code: "not_an_email", Column: "email", Value: e.Email, Message: "an email address needs an @"})
			}
			return work(ctx, 20*time.Millisecond)
		})
		if err != nil {
			return err
		}
		return worker.SetResult(job, tally)
	})
	runPayroll.Handle(w, func(ctx context.Context, job *worker.Job[batch]) error {
		_, err := iteration.FanOut(ctx, job, "payslips", iteration.Spans(1, 2400, 200), func(_ context.Context, s iteration.Span) (worker.Child, error) {
			return payslips.Child(batch{job.Args.Company, s.First, s.Last}), nil
		})
		return err
	})
	payslips.Handle(w, func(ctx context.Context, job *worker.Job[batch]) error {
		_, err := iteration.Each(ctx, job, "employees", iteration.Range(job.Args.First, job.Args.Last), func(ctx context.Context, employee int64) error {
			if employee%450 == 10 {
				return iteration.Reject(progress.RowError{Code: "no_account", Column: "iban", Message: "the employee has no bank account"})
			}
			return work(ctx, 80*time.Millisecond)
		})
		return err
	})
	backfill.Handle(w, func(ctx context.Context, job *worker.Job[backfillArgs]) error {
		_, err := iteration.Each(ctx, job, "employees", iteration.Range(1, 500), func(ctx context.Context, _ int64) error {
			return sleep(ctx, 40*time.Millisecond+job.Args.Pause)
		})
		return err
	})
	payBonuses.Handle(w, payOnceApproved)
	sendEmail.Handle(w, func(ctx context.Context, _ *worker.Job[email]) error {
		if rand.N(100) == 0 {
			return errors.New("smtp: 451 mailbox busy, try again later")
		}
		return work(ctx, 250*time.Millisecond)
	})
	deliver.Handle(w, func(ctx context.Context, job *worker.Job[webhook]) error {
		if strings.Contains(job.Args.URL, brokenHost) {
			return fmt.Errorf("POST %s?token=%s: 502 Bad Gateway", job.Args.URL, job.Args.Token)
		}
		return work(ctx, 400*time.Millisecond)
	})
	syncLedger.Handle(w, func(ctx context.Context, _ *worker.Job[batch]) error { return work(ctx, time.Second) })
	// This one never checkpoints, so the overview warns against a deploy while it runs.
	buildReport.Handle(w, func(ctx context.Context, _ *worker.Job[batch]) error { return sleep(ctx, 25*time.Second) })
}

// payOnceApproved waits for whoever is looking at the dashboard.
func payOnceApproved(ctx context.Context, job *worker.Job[batch]) error {
	answer, err := iteration.Await[approval](ctx, job, "approval", 48*time.Hour)
	if err != nil || !answer.Approved {
		return err
	}
	if err := iteration.Sleep(ctx, job, "cooling-off", 20*time.Second); err != nil {
		return err
	}
	_, err = iteration.Each(ctx, job, "employees", iteration.Range(1, 200), func(ctx context.Context, _ int64) error {
		return work(ctx, 50*time.Millisecond)
	})
	return err
}

// work takes about this long.
func work(ctx context.Context, d time.Duration) error { return sleep(ctx, d/2+rand.N(d)) }
