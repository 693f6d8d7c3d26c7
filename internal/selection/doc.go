// Package selection holds the jobs that a question to an operator was about, as they were then, so that the
// answer applies once and to those alone.
//
// # Keys
//
//	selection:ID  hash  in each partition that has some of the jobs: their slices, the plan, and the outcome so far
//	selections    list  the latest large ones that nobody has confirmed
package selection

import (
	"embed"

	"github.com/baton/baton/internal/queue"
	"github.com/baton/baton/internal/script"
)

//go:embed *.lua lib
var files embed.FS

// Lua is the package's scripts.
var Lua = script.NewSet("selection", files, queue.Lua, nil)
