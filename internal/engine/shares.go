package engine

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/queue"
)

// A party is a running loop or a waiting job, as far as it matters for who gets a slot.
type party struct {
	holder           string // its tenant; jobs with none count as one
	weight, priority int
	queueRank        int // above 0 only where queues are strict
}

// mayDisplace reports whether a waiter could have a loop's slot under some division of the slots.
func (waiter party) mayDisplace(loop party) bool {
	return waiter.queueRank >= loop.queueRank &&
		(waiter.priority > loop.priority || waiter.priority == loop.priority && waiter.holder != loop.holder)
}

// displaces reports whether it should, as they are divided now. A move between tenants that hold slots never calls
// for the move back. Where there are more tenants than slots, they rotate.
func (waiter party) displaces(loop party, held queue.Holdings) bool {
	has, loopHas := held[waiter.holder], held[loop.holder]
	return waiter.mayDisplace(loop) &&
		(waiter.priority > loop.priority || has <= 0 && aboveEvenShare(loopHas, held) ||
			loopHas > 1 && loopHas*waiter.weight > (has+1)*loop.weight)
}

// aboveEvenShare reports whether so many slots are more than each would have, with one more tenant.
func aboveEvenShare(slots int, held queue.Holdings) bool {
	tenants, total := 1, 0
	for _, n := range held {
		if n > 0 {
			tenants, total = tenants+1, total+n
		}
	}
	return slots*tenants > total
}

// compareNeed puts first the party that has the best right to a slot.
func compareNeed(a, b party, held queue.Holdings) int {
	return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(held[a.holder]*b.weight, held[b.holder]*a.weight))
}

// A move gives the slot of a loop to a waiter. Both are indexes.
type move struct{ waiter, loop int }

// divide pairs waiters with the loops that give way to them, and changes held to match. Of equals, it takes the
// first in each list.
func divide(waiters, loops []party, held queue.Holdings) (moves []move) {
	waiting, running := indexesOf(waiters), indexesOf(loops)
	for len(waiting) > 0 && len(running) > 0 {
		w := slices.MinFunc(waiting, func(a, b int) int { return compareNeed(waiters[a], waiters[b], held) })
		giving := slices.DeleteFunc(slices.Clone(running), func(l int) bool { return !waiters[w].displaces(loops[l], held) })
		if len(giving) == 0 {
			waiting = slices.DeleteFunc(waiting, func(other int) bool { return waiters[other] == waiters[w] })
			continue
		}
		l := slices.MaxFunc(giving, func(a, b int) int { return compareNeed(loops[a], loops[b], held) })
		held[loops[l].holder]--
		held[waiters[w].holder]++
		moves = append(moves, move{w, l})
		waiting = slices.DeleteFunc(waiting, func(other int) bool { return other == w })
		running = slices.DeleteFunc(running, func(other int) bool { return other == l })
	}
	return moves
}

func indexesOf(parties []party) []int {
	indexes := make([]int, len(parties))
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}
