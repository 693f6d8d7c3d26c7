package stats

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/testkit/redistest"
)

func eachRecorder(t *testing.T, test func(*testing.T, *queue.Store, *Recorder)) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		s, err := queue.New(rdb, script.Options{Partitions: 3})
		if err == nil {
			err = s.Open(t.Context())
		}
		if err != nil {
			t.Fatal(err)
		}
		test(t, s, In(s.Keyspace).NewRecorder())
	})
}

func completedIn(t *testing.T, s *queue.Store, window time.Duration) (n int64) {
	t.Helper()
	totals, err := In(s.Keyspace).Totals(t.Context(), window)
	if err != nil {
		t.Fatal(err)
	}
	for _, tally := range totals.Lanes {
		n += tally.Completed
	}
	return n
}

func TestStatisticsCountOnceThroughRepeatsAndFailures(t *testing.T) {
	eachRecorder(t, func(t *testing.T, s *queue.Store, r *Recorder) {
		for i := range 60 {
			r.Ended(&job.Meta{Lane: job.Lane{Kind: strconv.Itoa(i), Queue: "q"}}, job.EndCompleted, time.Second)
		}
		for _, inject := range []func(redis.UniversalClient, int, redistest.Match) *redistest.Fault{redistest.LoseReply, redistest.Fail, redistest.Repeat} {
			fault := inject(s.Redis, 1, redistest.Scripts)
			_, _ = r.FlushSome(t.Context()) // two of the three fail
			if fault.Hits() != 1 {
				t.Fatal("the fault missed")
			}
		}
		if err := r.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
		if got := completedIn(t, s, time.Hour); got != 60 {
			t.Errorf("counted %d of 60", got)
		}
	})
}

func TestWindowsHoldExactlyTheirRuns(t *testing.T) {
	eachRecorder(t, func(t *testing.T, s *queue.Store, r *Recorder) {
		ages := []time.Duration{20 * day, 30 * time.Hour, 20 * time.Hour, 3 * time.Hour, 63 * time.Minute, 57 * time.Minute, 3 * time.Minute, 0}
		for _, age := range ages {
			s.Advance(-age)
			r.Ended(&job.Meta{Lane: job.Lane{Kind: "k", Queue: "a"}}, job.EndCompleted, time.Second)
			r.Ended(&job.Meta{Lane: job.Lane{Kind: "k", Queue: "b"}}, job.EndFailed, time.Second)
			r.Ended(&job.Meta{Lane: job.Lane{Kind: "other", Queue: "b"}}, job.EndDead, time.Second)
			if err := r.Flush(t.Context()); err != nil {
				t.Fatal(err)
			}
			s.Advance(age)
		}
		for window, want := range map[time.Duration]int64{time.Minute: 1, time.Hour: 3, 4 * time.Hour: 5, day: 6, MaxWindow: 8} {
			if got := completedIn(t, s, window); got != want {
				t.Errorf("%d completed in the last %v, want %d", got, window, want)
			}
		}
		for of, want := range map[job.LaneName][2]int64{{}: {3, 6}, {Queue: "b"}: {0, 6}, {Kind: "k"}: {3, 3}, {Queue: "b", Kind: "k"}: {0, 3}, {Kind: "none"}: {}} {
			series, err := In(s.Keyspace).Series(t.Context(), of, time.Hour, time.Minute)
			var sum Tally
			for i := range series {
				sum.Add(&series[i].Tally)
			}
			if got := [2]int64{sum.Completed, sum.Failed}; err != nil || got != want || len(series) != 61 {
				t.Errorf("%+v: %d periods with %v completed and failed, want %v (%v)", of, len(series), got, want, err)
			}
		}
		for _, key := range s.Redis.Keys(t.Context(), "*stats:*").Val() {
			var step, period int64
			_, err := fmt.Sscanf(key, "{baton:0}:stats:%d:%d", &step, &period)
			expires := int64(s.Redis.ZScore(t.Context(), s.First().Key("expiries"), key).Val())
			if life := job.Millis(expires - step*period).Duration(); err != nil || life < day || life > MaxWindow+2*day {
				t.Errorf("%s lasts %v", key, life)
			}
		}
	})
}
