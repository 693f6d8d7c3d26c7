//go:build unix

package main

import (
	"testing"

	"github.com/baton/baton/worker"
)

func TestTheLastReleaseReadsTheCountsOfAShortJobDuringADeploy(t *testing.T) {
	eachFleet(t, func(f *fleet) {
		for _, b := range []build{f.old, f.new} {
			running := f.start(b)
			for range 4 { // the first may end before its worker's first heartbeat
				id := f.enqueue(b, "short")["short"].ID
				f.await("it has ended", func() bool { return f.status(id).State.Ended() })
				if read := ask[summary](f, f.old, "read", id); read.State != worker.Completed || read.Done != 3 {
					f.Errorf("of a job that %s ran, %s reads %+v", b.name, f.old.name, read)
				}
			}
			running.terminate()
		}
	})
}
