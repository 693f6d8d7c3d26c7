package queue

// A ready job's score is its band, which says its priority, plus its arrival or its turn: see rank in
// lib/names.lua, and lib/turns.lua.
const (
	rankBand = 5e12

	// firstTurn is later than any arrival, which is in milliseconds. It is not round, since the embedded Redis
	// would spell that "3e+12", which its Lua cannot read.
	firstTurn = 3e12 + 1
	// turnLength is how far apart the jobs of a tenant of weight 1 are.
	turnLength = 1000
	// turnGaps is the fewest turns that a tenant gives up before its jobs close ranks.
	turnGaps = 16
)
