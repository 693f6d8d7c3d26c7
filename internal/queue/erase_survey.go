package queue

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/script"
)

type surveyRequest struct{ Tag, After string }

type surveyReply struct {
	Jobs  int
	Last  string
	Files []string
}

var surveyScript = script.New[surveyRequest, surveyReply](Lua, "erase_survey.lua")

// SurveyTag counts the jobs with a tag, and returns the files that they have exported to.
func (s *Store) SurveyTag(ctx context.Context, tag string) (jobs int, files []string, _ error) {
	partitions, err := gather(ctx, s, func(p *Partition) ([]surveyReply, error) {
		var sum surveyReply
		for {
			reply, err := surveyScript.Run(ctx, p.Partition, surveyRequest{tag, sum.Last})
			if err != nil || reply.Jobs == 0 {
				return []surveyReply{sum}, err
			}
			sum = surveyReply{sum.Jobs + reply.Jobs, reply.Last, append(sum.Files, reply.Files...)}
		}
	})
	for _, sum := range partitions {
		jobs, files = jobs+sum.Jobs, append(files, sum.Files...)
	}
	return jobs, files, err
}

// AllLeftovers returns every leftover, even if a worker is removing it, and those that are to be removed once more.
func (p *Partition) AllLeftovers(ctx context.Context) (now, again []string, err error) {
	now, err = p.members(ctx, "leftovers")
	if err == nil {
		again, err = p.members(ctx, "leftovers:again")
	}
	return now, again, err
}

func (p *Partition) members(ctx context.Context, sortedSet string) (members []string, _ error) {
	scan := p.Redis.ZScan(ctx, p.Key(sortedSet), 0, "", script.Slice).Iterator()
	for pair := range slices.Chunk(slices.Collect(scan.Vals(ctx)), 2) { // a member and its score
		members = append(members, pair[0])
	}
	return members, scan.Err()
}
