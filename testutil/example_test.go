package testutil_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

type (
	NewsletterArgs struct{ Readers []string }
	ReminderArgs   struct{ Sent int64 }
)

var (
	Newsletter = worker.Define[NewsletterArgs]("newsletter")
	Reminder   = worker.Define[ReminderArgs]("reminder")
)

type Mailer struct{ Sent []string }

func (m *Mailer) Handle(ctx context.Context, job *worker.Job[NewsletterArgs]) error {
	tally, err := iteration.Each(ctx, job, "send", iteration.Slice(job.Args.Readers), func(_ context.Context, reader string) error {
		m.Sent = append(m.Sent, reader)
		return nil
	})
	if err != nil {
		return err
	}
	return iteration.Do(ctx, job, "remind", func(ctx context.Context) error {
		_, err := Reminder.Enqueue(ctx, job.Client(), ReminderArgs{tally.Done}, worker.After(24*time.Hour))
		return err
	})
}

func TestNewsletterResumes(t *testing.T) {
	env, mailer := testutil.New(t), new(Mailer)
	Newsletter.Handle(env.Worker, mailer.Handle)
	id, err := Newsletter.Enqueue(t.Context(), env.Client, NewsletterArgs{Readers: []string{"a", "b", "c"}})
	if err != nil {
		t.Fatal(err)
	}

	env.Interrupt(testutil.AfterUnit(1)) // a deploy
	env.Expect(id, worker.Ready, 1, 0)
	env.Crash(testutil.AfterUnit(1)) // kill -9, so "b" is sent again
	env.Drain()
	env.Expect(id, worker.Completed, 3, 0)

	if !slices.Equal(mailer.Sent, []string{"a", "b", "b", "c"}) {
		t.Errorf("sent %v", mailer.Sent)
	}
	if reminders := testutil.Enqueued(env, Reminder); len(reminders) != 1 || reminders[0].Args.Sent != 3 {
		t.Errorf("enqueued %+v", reminders)
	}
}

func ExampleEnv_EveryBoundary() {
	t := new(exampleT) // in a test, its *testing.T
	defer t.cleanUp()

	env, mailer := testutil.New(t), new(Mailer)
	Newsletter.Handle(env.Worker, mailer.Handle)
	env.EveryBoundary(
		func() { mailer.Sent = nil },
		func() (string, error) {
			return Newsletter.Enqueue(t.Context(), env.Client, NewsletterArgs{Readers: []string{"a", "b"}})
		},
		func(id string) { fmt.Println("interruptions:", env.Status(id).Interruptions, "sent:", mailer.Sent) },
	)
	// Output:
	// interruptions: 1 sent: [a b]
	// interruptions: 1 sent: [a b]
	// interruptions: 1 sent: [a b]
	// interruptions: 1 sent: [a b]
	// interruptions: 0 sent: [a b]
}

// exampleT is as much of a test as an example needs.
type exampleT struct {
	testing.TB
	cleanups []func()
}

func (t *exampleT) Helper()                  {}
func (t *exampleT) Failed() bool             { return false }
func (t *exampleT) Context() context.Context { return context.Background() }
func (t *exampleT) Output() io.Writer        { return os.Stderr }
func (t *exampleT) Fatal(args ...any)        { log.Fatal(args...) }
func (t *exampleT) Cleanup(f func())         { t.cleanups = append(t.cleanups, f) }

func (t *exampleT) cleanUp() {
	for _, f := range slices.Backward(t.cleanups) {
		f()
	}
}
