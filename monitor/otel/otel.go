// Package otel traces jobs with OpenTelemetry: one span for the enqueue, and under it one for each run,
// however many deploys lie between them. The trace travels in the job's headers, in W3C's format.
package otel

import (
	"context"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/baton/baton/worker"
)

const scope = "github.com/baton/baton/monitor/otel"

var (
	format     propagation.TraceContext
	sending    = operation("enqueue", "send")
	processing = operation("run", "process")
)

func operation(name, sort string) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.String("messaging.system", "baton"),
		attribute.String("messaging.operation.name", name), attribute.String("messaging.operation.type", sort),
	}
}

// Enqueues returns the client option that starts a job's trace. Its span marks the moment of the enqueue,
// and has no length. Give it to the workers' client too, so that children join their parent's trace.
func Enqueues(provider trace.TracerProvider) worker.ClientOption {
	tracer := provider.Tracer(scope)
	return worker.OnEnqueue(func(ctx context.Context, kind string, headers map[string]string) {
		ctx, span := tracer.Start(ctx, "enqueue "+kind, trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(sending...))
		format.Inject(ctx, propagation.MapCarrier(headers))
		span.End()
	})
}

// Runs returns the middleware that gives each run a span. An interruption is not an error, and an error is
// recorded without the job's secret arguments.
func Runs(provider trace.TracerProvider) worker.Middleware {
	tracer := provider.Tracer(scope)
	return func(next worker.Handler) worker.Handler {
		return func(ctx context.Context, job *worker.RawJob) error {
			ctx, span := tracer.Start(format.Extract(ctx, propagation.MapCarrier(job.Headers())), "run "+job.Kind,
				trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(processing...), trace.WithAttributes(
					attribute.String("messaging.message.id", job.ID), attribute.String("messaging.destination.name", job.Queue),
					attribute.Int("baton.attempt", job.Attempt), attribute.Bool("baton.resumed", job.Resumed)))
			outcome, failure, failureType := worker.RunFailed, "panic", "panic"
			defer func() { // End itself is not deferred, or it would record a panic's value, secrets and all
				span.SetAttributes(attribute.String("baton.outcome", string(outcome)))
				if outcome == worker.RunFailed {
					span.SetAttributes(attribute.String("error.type", failureType))
					span.SetStatus(codes.Error, failure)
				}
				span.End()
			}()
			err := next(ctx, job)
			outcome, failure = job.Outcome(err)
			if outcome == worker.RunFailed {
				failureType = typeOf(err)
			}
			return err
		}
	}
}

// typeOf names the Go type of an error's root cause, which has few values and holds no secret.
func typeOf(err error) string {
	const deepest = 100 // an error may wrap itself
	for i := 0; i < deepest && errors.Unwrap(err) != nil; i++ {
		err = errors.Unwrap(err)
	}
	if err == nil {
		return "_OTHER" // the handler dropped it
	}
	return fmt.Sprintf("%T", err)
}
