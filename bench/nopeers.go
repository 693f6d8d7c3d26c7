//go:build nopeers

package main

import (
	"fmt"

	"github.com/baton/baton/internal/testkit/testenv"
)

var (
	asynqSystem = goSystem("asynq", serveRedis, leftOut)
	riverSystem = goSystem("river", servePostgres, leftOut)
)

func leftOut(*trial, string) (library, error) {
	return nil, fmt.Errorf("built with the tag nopeers: %w", testenv.ErrNotInstalled)
}
