package main

// A fault is one way to break a round. Its function runs under the lock, and calls hit once the fault has struck
// something. One that finds nothing to strike is not counted.
type fault struct {
	name   string
	weight int
	oneIn  int // rounds has it, so that no fault always hides behind another
	apply  func(r *round, d dice, hit func())
}

var faults = []fault{
	{"crash", 3, 1, crash},
	{"crash between a write and its reply", 3, 1, crashAfterWrite},
	{"graceful stop", 5, 1, gracefulStop},
	{"worker replaced by another version", 3, 1, changeVersion},
	{"freeze, within the lease", 6, 1, freezeBriefly},
	{"freeze, past the lease", 1, 1, freezePastLease},
	{"freeze, with a write on its way", 2, 1, freezeInCall},
	{"freeze, with an upload on its way", 1, 1, freezeInUpload},
	{"call lost", 12, 1, loseCall},
	{"call arrives late, after its repeat", 20, 1, delayCall},
	{"reply lost, so the call is repeated", 36, 1, loseReply},
	{"all connections cut", 4, 1, cutConnections},
	{"store fails", 6, 1, failStore(false)},
	{"store's reply lost", 6, 1, failStore(true)},
	{"Redis full", 6, 2, fillRedis},
	{"script fails halfway", 24, 3, failScript},
	{"Redis rolled back", 10, 3, rollBack},
}

func (r *round) anyWorker(d dice) *process { return pick(d, r.workers()...) }

// victim chooses a process, and mostly a worker.
func (r *round) victim(d dice) *process {
	if d.oneIn(4) {
		return pick(d, r.producer, r.operator)
	}
	return r.anyWorker(d)
}
