package main

import (
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Dice are a stream of random choices. Each job, action and fault has its own, so that one which goes another
// way in a second playing does not change the others.
type dice struct{ *rand.Rand }

func newDice(seed uint64, purpose string) dice {
	return dice{rand.New(rand.NewPCG(seed, xxhash.Sum64String(purpose)))}
}

func (d dice) fork() dice { return newDice(d.Uint64(), "") }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) upTo(limit time.Duration) time.Duration { return time.Duration(d.Int64N(int64(limit))) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func pickWeighted[T any](d dice, choices []T, weight func(T) int) T {
	var bag []T
	for _, choice := range choices {
		for range weight(choice) {
			bag = append(bag, choice)
		}
	}
	return pick(d, bag...)
}
