//go:build !unix

package main

import (
	"errors"
	"time"

	"github.com/baton/baton/internal/testkit/testenv"
)

func freeze(*testenv.Process, time.Duration) error { return errors.ErrUnsupported }
