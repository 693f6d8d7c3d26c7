package main

import (
	"testing"

	"github.com/baton/baton/internal/testkit/testenv"
)

func TestShortSoakLeavesOnlyStatistics(t *testing.T) {
	testenv.Check(t, soak(t.Context(), t.Output(), 10*batch))
}
