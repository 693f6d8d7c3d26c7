package otel_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	batonotel "github.com/baton/baton/monitor/otel"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	embedded, err := miniredis.Run()
	check(err)
	defer embedded.Close()
	ctx, stop := context.WithCancel(context.Background())
	redisURL, spans := "redis://"+embedded.Addr(), tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	client, err := worker.Connect(ctx, redisURL, batonotel.Enqueues(provider))
	check(err)
	defer client.Close()
	w := worker.New(client, worker.Config{Middleware: []worker.Middleware{batonotel.Runs(provider)}})

	mail := worker.Define[int]("mail")
	mail.Handle(w, func(context.Context, *worker.Job[int]) error { stop(); return nil })
	_, err = mail.Enqueue(ctx, client, 1)
	check(err)
	check(w.Run(ctx))
	for _, span := range spans.Ended() {
		fmt.Println(span.Name())
	}
	// Output:
	// enqueue mail
	// run mail
}

func TestEveryRunIsUnderTheEnqueueWithNoSecret(t *testing.T) {
	type args struct{ Token string }
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	env := testutil.New(t, testutil.WithConfig(worker.Config{Middleware: []worker.Middleware{batonotel.Runs(provider)}}, batonotel.Enqueues(provider)))
	kind := worker.Define[args]("job", worker.Secret("Token"), worker.Backoff(func(int) time.Duration { return 0 }))
	kind.Handle(env.Worker, func(ctx context.Context, job *worker.Job[args]) error {
		if err := job.Boundary(ctx); err != nil || job.Attempt == 3 {
			return err
		}
		if job.Attempt == 1 {
			return errors.New("refused " + job.Args.Token)
		}
		panic(job.Args.Token)
	})
	ctx, request := provider.Tracer("test").Start(t.Context(), "request")
	if _, err := kind.Enqueue(ctx, env.Client, args{"hunter2"}); err != nil {
		t.Fatal(err)
	}
	env.Interrupt(testutil.AfterUnit(1))
	env.Drain()

	ended := spans.Ended()
	var got []string
	for _, span := range ended[1:] {
		if span.Parent().SpanID() != ended[0].SpanContext().SpanID() || span.Parent().TraceID() != request.SpanContext().TraceID() || len(span.Events()) > 0 {
			t.Errorf("span %q has the parent %v and the events %v", span.Name(), span.Parent(), span.Events())
		}
		values := map[string]string{}
		for _, attribute := range span.Attributes() {
			values[string(attribute.Key)] = attribute.Value.AsString()
		}
		got = append(got, strings.Join([]string{values["messaging.operation.name"], values["baton.outcome"], values["error.type"], span.Status().Description}, ":"))
	}
	if text := strings.Join(got, ", "); text != "run:interrupted::, run:failed:*errors.errorString:refused [secret], run:failed:panic:panic, run:completed::" {
		t.Fatal(text)
	}
}
