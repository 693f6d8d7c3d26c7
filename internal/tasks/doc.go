// Package tasks stores recurring tasks, and makes their jobs. Package recurring works out their times.
//
// # Keys
//
// They are all in the first partition, but the last, which is in that of its job.
//
//	recurring:definitions, :states       hash       key → a task's definition, and its [Task] state
//	recurring:keys, :due                 zset       the tasks by key, and by when to look at them
//	recurring:behind                     zset       those that fail, then those being skipped, by their last job
//	recurring:declarations, :declared:N  hash, set  each declaration's versions, and its tasks
//	recurring:ran:R                      string     a request to run a task now → the job that it made
package tasks

import (
	"embed"

	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

//go:embed *.lua lib
var files embed.FS

// Lua is the package's scripts.
var Lua = script.NewSet("tasks", files, queue.Lua, script.Constants{"PutTask": putTask, "PauseTask": pauseTask, "RemoveTask": removeTask})

// A Store is the recurring tasks of one keyspace.
type Store struct{ home *script.Partition }

// In returns a keyspace's Store.
func In(k *script.Keyspace) Store { return Store{k.First()} }
