package queue

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
)

// The first words of signals. That of a lane which has jobs again is the name of its index.
const (
	signalStop      = "stop"
	signalDue       = "due"
	signalFollowUps = "chores"
	signalQueues    = "queues"
)

// A Listener hears what scripts announce. Signals only save waiting: each can be lost, and polling
// finds the same facts.
type Listener interface {
	Ready(queue, kind string) // a lane that was empty has jobs
	Due()                     // something comes due sooner than before
	Stop(id string, request job.Action)
	FollowUps() // an action has left some
	Resync()    // queues were paused or resumed, or signals may have been missed
}

// Listen passes the partition's signals on until ctx ends.
func (p *Partition) Listen(ctx context.Context, l Listener) {
	subscription := p.Redis.Subscribe(ctx, p.Key("signals"))
	defer subscription.Close()
	defer context.AfterFunc(ctx, func() { _ = subscription.Close() })() // nothing else ends a read

	for ctx.Err() == nil {
		switch message, err := subscription.Receive(ctx); message := message.(type) {
		case *redis.Subscription:
			l.Resync()
		case *redis.Message:
			dispatch(strings.Split(message.Payload, "\t"), l)
		default:
			if err != nil {
				select {
				case <-time.After(250 * time.Millisecond):
				case <-ctx.Done():
				}
			}
		}
	}
}

func dispatch(words []string, l Listener) {
	switch {
	case words[0] == string(job.Ready) && len(words) >= 3:
		kind, _ := job.SplitKind(words[2])
		l.Ready(words[1], kind)
	case words[0] == signalStop && len(words) == 3:
		l.Stop(words[1], job.Action(words[2]))
	case words[0] == signalDue:
		l.Due()
	case words[0] == signalFollowUps:
		l.FollowUps()
	default:
		l.Resync()
	}
}
