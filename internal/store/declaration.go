package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
)

var taskDeclareScript = link("task_declare")

// A Declaration is one process's version of the recurring tasks that its program declares. The rules
// that choose between versions are in lua/task_declare.lua.
type Declaration struct {
	store       *Store
	name        string
	definitions map[string]string
	digest      string
	started     int64 // on Redis's clock
}

// Declare takes definitions by key. It does not talk to Redis.
func (s *Store) Declare(name string, definitions map[string]string) *Declaration {
	return &Declaration{store: s, name: name, definitions: definitions, digest: digest(string(encode(definitions)))}
}

// Conflict returns a key that another declaration has, and its name, if there is one.
func (d *Declaration) Conflict(ctx context.Context) (key, owner string, err error) {
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(d.definitions)), taskSlice) {
		states, err := d.store.Redis.HMGet(ctx, d.store.home().key("recurring:states"), keys...).Result()
		if err != nil {
			return "", "", err
		}
		for i, state := range reply(states).texts() {
			var task Task
			if json.Unmarshal([]byte(state), &task) == nil && task.Owner != "" && task.Owner != d.name {
				return keys[i], task.Owner, nil
			}
		}
	}
	return "", "", nil
}

// Hold tells Redis that a process has this version, and reports whether it is in force. If it has just
// come into force, Hold makes the stored tasks match it.
func (d *Declaration) Hold(ctx context.Context) (inForce bool, err error) {
	r, err := replyOf(d.store.home().run(ctx, taskDeclareScript, "hold", d.name, d.digest, d.started))
	if err != nil {
		return false, err
	}
	d.started, inForce = r.int(0), r.bool(1)
	if inForce && !r.bool(2) {
		err = d.apply(ctx)
	}
	return inForce, err
}

// apply works in slices, each of which Redis ignores once another version has taken over. If it is cut
// short, the next Hold of any process starts it again.
func (d *Declaration) apply(ctx context.Context) error {
	home := d.store.home()
	send := func(action string, args []any) error {
		return home.run(ctx, taskDeclareScript, append([]any{action, d.name, d.digest}, args...)...).Err()
	}
	stored, err := d.store.Redis.SMembers(ctx, home.key("recurring:declared:"+d.name)).Result()
	if err != nil {
		return err
	}
	var dropped, args []any
	for _, key := range stored {
		if _, kept := d.definitions[key]; !kept {
			dropped = append(dropped, key)
		}
	}
	for keys := range slices.Chunk(dropped, taskSlice) {
		if err := send("remove", keys); err != nil {
			return err
		}
	}
	size, left := 0, len(d.definitions)
	for key, definition := range d.definitions {
		args, size, left = append(args, key, definition), size+len(definition), left-1
		if len(args) >= 2*taskSlice || size >= MaxArgs || left == 0 {
			if err := send("put", args); err != nil {
				return err
			}
			args, size = nil, 0
		}
	}
	return send("applied", nil)
}
