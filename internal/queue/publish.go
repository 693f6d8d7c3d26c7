package queue

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type publishRequest struct {
	Replace bool
	Kinds   []publishedKind
}

type publishedKind struct {
	Name       string // as stored
	Definition []byte
}

var publishScript = script.New[publishRequest, script.None](Lua, "publish.lua")

// Publish stores definitions. Unless replace is set, it leaves those that are there.
func (p *Partition) Publish(ctx context.Context, kinds []*job.Kind, replace bool) error {
	request := publishRequest{Replace: replace}
	for _, k := range kinds {
		share := k.ShareOf(len(p.store.Partitions))
		share.Kind = job.StoredKind(k.Kind, k.Version)
		if k.Version < k.Latest { // what was secret in that version stays so, though its field is gone
			secret, err := p.publishedSecret(ctx, share.Kind)
			if err != nil {
				return err
			}
			share.Secret = job.Union(secret, k.Secret)
		}
		request.Kinds = append(request.Kinds, publishedKind{share.Kind, codec.EncodeOwn(share)})
	}
	_, err := publishScript.Run(ctx, p.Partition, request)
	return err
}

func (p *Partition) publishedSecret(ctx context.Context, stored string) ([]string, error) {
	text, err := p.Redis.HGet(ctx, p.Key("kinds"), stored).Bytes()
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, err
	}
	var k job.Kind
	_ = json.Unmarshal(text, &k) // one that is missing or damaged has none
	return k.Secret, nil
}
