package selection

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

type reachedRequest struct{ Children []child }

type child struct{ ID, Parent string }

type reachedReply struct{ IDs []string }

var reachedScript = script.New[reachedRequest, reachedReply](Lua, "reached.lua")

// Reached returns the IDs of those children that their parents' cascades reach. One that has completed or
// been cancelled is not among them, even if it has been restarted since.
func Reached(ctx context.Context, s *queue.Store, children []queue.Job) (map[string]bool, error) {
	byParent := map[*queue.Partition][]child{}
	for _, c := range children {
		if p, err := s.PartitionOf(c.Parent); err == nil {
			byParent[p] = append(byParent[p], child{c.ID, c.Parent})
		}
	}
	reached := map[string]bool{}
	for p, children := range byParent {
		for chunk := range slices.Chunk(children, sliceSize) {
			reply, err := reachedScript.Run(ctx, p.Partition, reachedRequest{chunk})
			if err != nil {
				return nil, err
			}
			for _, id := range reply.IDs {
				reached[id] = true
			}
		}
	}
	return reached, nil
}
