// Package alerts holds what a fleet's monitors share.
//
// # Keys
//
// They are all in the first partition.
//
//	alerts:turn:NAME, alerts:state:NAME  string  which process acts for a monitor, and its [MonitorState]
//	alerts:monitors                      zset    the monitors, by when each last ran
//	alerts:history                       list    the latest events
package alerts

import (
	"embed"

	"github.com/baton/baton/internal/script"
)

//go:embed *.lua lib
var files embed.FS

// Lua is the package's scripts.
var Lua = script.NewSet("alerts", files, script.Lua, nil)

// A Store is the alerts of one keyspace.
type Store struct{ home *script.Partition }

// In returns a keyspace's Store.
func In(k *script.Keyspace) Store { return Store{k.First()} }
