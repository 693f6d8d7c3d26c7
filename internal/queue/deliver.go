package queue

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/script"
)

// inboxPosition returns how far the partition has applied another's outbox.
func (p *Partition) inboxPosition(ctx context.Context, from *Partition) (string, error) {
	position, err := p.Redis.HGet(ctx, p.Key("inbox"), strconv.Itoa(from.Index)).Result()
	if errors.Is(err, redis.Nil) {
		return firstPosition, nil
	}
	if err != nil {
		p.NoteFailure()
	}
	return position, err
}

const firstPosition = "0-0"

type deliverRequest struct {
	Source  script.Digits // the partition of the outbox
	After   string        // the position that the entries follow
	Entries []entry
}

type deliverReply struct {
	Position string // the new one, or empty if another relay has moved it
}

var deliverScript = script.New[deliverRequest, deliverReply](Lua, "deliver.lua")

func (p *Partition) deliver(ctx context.Context, from *Partition, after string, entries []entry) (position string, _ error) {
	if err := p.pinChildren(ctx, entries); err != nil {
		return "", err
	}
	reply, err := deliverScript.Run(ctx, p.Partition, deliverRequest{script.Digits(from.Index), after, entries})
	return reply.Position, err
}

// pinChildren pins the idempotency keys of the children that an outbox's entries start.
func (p *Partition) pinChildren(ctx context.Context, entries []entry) (err error) {
	if len(p.store.Partitions) == 1 {
		return nil
	}
	for i, e := range entries {
		var message map[string]string
		if !strings.Contains(e.Message, `\"once\":`) || json.Unmarshal([]byte(e.Message), &message) != nil || message["type"] != spawnMessage {
			continue
		}
		if message["job"], err = p.pinned(ctx, message["to"], message["job"], true); err != nil {
			return err
		}
		entries[i].Message = string(codec.EncodeOwn(message))
	}
	return nil
}

// spawnMessage is the type of the follow-up that starts a child.
const spawnMessage = "spawn"
