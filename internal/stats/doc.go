// Package stats counts a fleet's runs, and groups its failures into incidents.
//
// # Keys
//
// They are all in the first partition, so that they take no more room or reading on a cluster.
//
//	stats:STEP:N             hash        queue and kind → [Tally] of the Nth period of STEP ms
//	stats:incidents, :order  hash, zset  ID → [Incident], and the IDs by last failure
package stats

import (
	"embed"

	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

//go:embed *.lua lib
var files embed.FS

// Lua is the package's scripts.
var Lua = script.NewSet("stats", files, queue.Lua, script.Constants{"IncidentSamples": incidentSamples})

// A Store is the statistics and incidents of one keyspace.
type Store struct{ home *script.Partition }

// In returns a keyspace's Store.
func In(k *script.Keyspace) Store { return Store{k.First()} }
