package tasks

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
	"github.com/baton/baton/internal/script"
)

// A Declaration is one process's version of the recurring tasks that its program declares. The rules
// that choose between versions are in hold.lua.
type Declaration struct {
	home        *script.Partition
	version     version
	definitions map[string]string
	started     job.Millis // on Redis's clock
}

// Declare takes definitions by key. It does not talk to Redis.
func (s Store) Declare(name string, definitions map[string]string) *Declaration {
	return &Declaration{home: s.home, version: version{name, job.Digest(string(codec.EncodeOwn(definitions)))}, definitions: definitions}
}

// Conflict returns a key that another declaration has, and its name, if there is one.
func (d *Declaration) Conflict(ctx context.Context) (key, owner string, err error) {
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(d.definitions)), taskSlice) {
		states, err := script.Texts(d.home.Redis.HMGet(ctx, d.home.Key("recurring:states"), keys...))
		if err != nil {
			return "", "", err
		}
		for i, state := range states {
			var task Task
			if json.Unmarshal([]byte(state), &task) == nil && task.Owner != "" && task.Owner != d.version.Name {
				return keys[i], task.Owner, nil
			}
		}
	}
	return "", "", nil
}

// A version is one content of a declaration.
type version struct{ Name, Digest string }

type holdRequest struct {
	version
	Started job.Millis // when the process first held it; zero the first time
}

type holdReply struct {
	Started          job.Millis
	InForce, Applied bool
}

var holdScript = script.New[holdRequest, holdReply](Lua, "hold.lua")

// Hold tells Redis that a process has this version, and reports whether it is in force. If it has just
// come into force, Hold makes the stored tasks match it.
func (d *Declaration) Hold(ctx context.Context) (inForce bool, err error) {
	reply, err := holdScript.Run(ctx, d.home, holdRequest{d.version, d.started})
	if err != nil {
		return false, err
	}
	d.started = reply.Started
	if reply.InForce && !reply.Applied {
		err = d.apply(ctx)
	}
	return reply.InForce, err
}
