package queue

import (
	"context"
	"slices"
	"strconv"

	"github.com/baton/baton/internal/script"
)

type pageRequest struct {
	Backwards bool
	Count     int
	Sets      []pagedSet
}

// A pagedSet is a sorted set, and the member to read on from: none for its start.
type pagedSet struct {
	Key    string
	Score  script.Digits
	Member string
}

type pageReply struct {
	Pages [][]string // of each set: members, each followed by its score
}

var pageScript = script.New[pageRequest, pageReply](Lua, "page.lua")

// readOn returns up to count more positions of each source.
func (p *Partition) readOn(ctx context.Context, sources []*source, backwards bool, count int) (read []Position, _ error) {
	for chunk := range slices.Chunk(sources, min(100, 1+2000/count)) {
		request := pageRequest{Backwards: backwards, Count: count}
		for _, x := range chunk {
			request.Sets = append(request.Sets, pagedSet{x.key, script.Digits(x.at.Score), x.at.ID})
		}
		reply, err := pageScript.Run(ctx, p.Partition, request)
		if err != nil {
			return nil, err
		}
		for i, x := range chunk {
			for pair := range slices.Chunk(reply.Pages[i], 2) {
				score, _ := strconv.ParseFloat(pair[1], 64) // Redis wrote it
				x.at = Position{int64(score), pair[0]}
				read = append(read, x.at)
			}
			x.ended = len(reply.Pages[i]) < 2*count
		}
	}
	return read, nil
}
