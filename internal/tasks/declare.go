package tasks

import (
	"context"
	"slices"

	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

type declareRequest struct {
	version
	Last    bool // it completes the version
	Dropped []string
	Tasks   []declaredTask
}

type declaredTask struct{ Key, Definition string }

var declareScript = script.New[declareRequest, script.None](Lua, "declare.lua")

// apply works in slices, each of which Redis ignores once another version has taken over. If it is cut
// short, the next Hold of any process starts it again.
func (d *Declaration) apply(ctx context.Context) error {
	stored, err := d.home.Redis.SMembers(ctx, d.home.Key("recurring:declared:"+d.version.Name)).Result()
	if err != nil {
		return err
	}
	dropped := slices.DeleteFunc(stored, func(key string) bool {
		_, kept := d.definitions[key]
		return kept
	})
	for keys := range slices.Chunk(dropped, taskSlice) {
		if _, err := declareScript.Run(ctx, d.home, declareRequest{version: d.version, Dropped: keys}); err != nil {
			return err
		}
	}
	request, size := declareRequest{version: d.version}, 0
	for key, definition := range d.definitions {
		request.Tasks, size = append(request.Tasks, declaredTask{key, definition}), size+len(definition)
		if len(request.Tasks) < taskSlice && size < job.MaxArgs {
			continue
		}
		if _, err := declareScript.Run(ctx, d.home, request); err != nil {
			return err
		}
		request.Tasks, size = nil, 0
	}
	request.Last = true
	_, err = declareScript.Run(ctx, d.home, request)
	return err
}
