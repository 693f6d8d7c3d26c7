package autoscale_test

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/autoscale"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

func TestEverySettingAtItsExtremesIsRefusedOrScalesSensibly(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		f.enqueue(plain, 1000)
		for name, set := range map[string]func(*autoscale.Config, int){
			"Min":      func(c *autoscale.Config, n int) { c.Min, c.Max = n, math.MaxInt },
			"Max":      func(c *autoscale.Config, n int) { c.Max = n },
			"Slots":    func(c *autoscale.Config, n int) { c.Slots = n },
			"Within":   func(c *autoscale.Config, n int) { c.Within = time.Duration(n) },
			"Boot":     func(c *autoscale.Config, n int) { c.Boot = time.Duration(n) },
			"Window":   func(c *autoscale.Config, n int) { c.Window = time.Duration(n) },
			"Interval": func(c *autoscale.Config, n int) { c.Interval = time.Duration(n) },
			"Assume":   func(c *autoscale.Config, n int) { c.Assume = time.Duration(n) },
		} {
			for _, n := range []int{math.MinInt, -1, 0, 1, math.MaxInt} {
				config := f.config()
				config.Pool, config.ScaleToZero = fmt.Sprint(name, n), true
				set(&config, n)
				c, err := autoscale.New(f.client, f, config)
				if refused := n < 0 || name == "Min" && n == math.MaxInt; refused != (err != nil) {
					t.Errorf("%s: the error is %v", config.Pool, err)
				}
				if err != nil {
					continue
				}
				f.scaled = nil
				_, first := c.Once(t.Context())
				_, second := c.Once(t.Context())
				d, err := c.Desired(t.Context())
				must.OK(t, errors.Join(first, second, err))
				if d.Needed < 1 || d.Needed > 1000 || d.Replicas < 1 || d.Waiting != 1000 || len(f.scaled) != 1 && n != 1 {
					t.Errorf("%s: decided %+v, and the target was given %v", config.Pool, d, f.scaled)
				}
			}
		}
	})
}

func TestARateWithNoLimitHoldsNoReplicaBack(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		kind := worker.Define[task]("unlimited", worker.Queue("work"), worker.RatePer(math.MaxInt, time.Second))
		f.publish(kind)
		f.enqueue(kind, 1000)
		f.expect(f.config(), 45, "1000 waiting")
	})
}

func TestATargetOfZeroAsksForASlotForEachJob(t *testing.T) {
	for _, within := range []time.Duration{math.MinInt64, 0, 1} {
		queue := autoscale.Queue{Within: within, Kinds: []autoscale.Kind{{Waiting: 7, Mean: time.Second}, {Mean: 0}}}
		if need := autoscale.Estimate(autoscale.Demand{Queues: []autoscale.Queue{queue}, Boot: math.MaxInt64}); need.Replicas != 7 {
			t.Errorf("within %v: %+v", within, need)
		}
	}
}

func TestPoolsOfDifferentQueuesCannotShareAName(t *testing.T) {
	each(t, func(t *testing.T, f *fleet) {
		f.enqueue(plain, 1000)
		f.enqueue(plain, 1, worker.Queue("mail"))
		work, mail := f.config(), f.config()
		work.Queues = map[string]time.Duration{"work": autoscale.DefaultWithin}
		mail.Queues = map[string]time.Duration{"mail": autoscale.DefaultWithin}
		f.expect(work, 45, "1000 waiting")

		second := f.controller(mail)
		if d, err := second.Once(t.Context()); err == nil || !strings.Contains(err.Error(), "give each pool its own") {
			t.Errorf("got %v (%v)", d, err)
		}
		serves(t, second, http.StatusServiceUnavailable, nil)
		f.expect(work, 45, "1000 waiting")

		f.store.Advance(2 * time.Minute) // the first has stopped, so the name is free
		if _, err := second.Once(t.Context()); err != nil {
			t.Error(err)
		}
	})
}
