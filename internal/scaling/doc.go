// Package scaling holds what the autoscalers of a pool of workers share.
//
// # Keys
//
// They are all in the first partition.
//
//	scaling:turn:NAME     string  which process acts for a pool
//	scaling:pool:NAME     hash    its latest [Decision] and its memory
//	scaling:history:NAME  list    its decisions
//	scaling:pools         zset    the pools, by when each last decided
package scaling

import (
	"embed"

	"github.com/baton/baton/internal/script"
)

//go:embed *.lua
var files embed.FS

// Lua is the package's scripts.
var Lua = script.NewSet("scaling", files, script.Lua, script.Constants{"MaxHistory": maxHistory})

// A Store is the pools of one keyspace.
type Store struct{ home *script.Partition }

// In returns a keyspace's Store.
func In(k *script.Keyspace) Store { return Store{k.First()} }
