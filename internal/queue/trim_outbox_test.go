package queue

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/script"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
)

func TestAFollowUpStaysIfAFailoverUndidItsDelivery(t *testing.T) {
	redistest.Each(t, func(t *testing.T, rdb redis.UniversalClient) {
		ctx, p := t.Context(), must.Get(New(rdb, script.Options{})).Partitions[0]
		position := must.Get(rdb.XAdd(ctx, &redis.XAddArgs{Stream: p.Key("outbox:00"), Values: []string{"message", "{}", "payload", ""}}).Result())
		leftByTrim := func() int64 {
			must.Get(p.trimOutbox(ctx, "00", position, false))
			return rdb.XLen(ctx, p.Key("outbox:00")).Val()
		}
		if leftByTrim() != 1 {
			t.Fatal("it was trimmed on the relay's word alone")
		}
		must.OK(t, rdb.HSet(ctx, p.Key("inbox"), "0", position).Err())
		if leftByTrim() != 0 {
			t.Error("it stays after its delivery")
		}
	})
}
