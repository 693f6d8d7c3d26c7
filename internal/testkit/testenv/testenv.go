// Package testenv runs the outside programs that tests and benchmarks need.
package testenv

import (
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"sync"
	"testing"
)

// ErrNotInstalled is wrapped by the error for a program that this machine lacks.
var ErrNotInstalled = errors.New("not installed")

// Skip skips a test for want of a program. With BATON_TEST_REQUIRE=1 in the environment it fails
// the test instead, so that CI cannot pass by testing nothing.
func Skip(t testing.TB, reason any) {
	t.Helper()
	if os.Getenv("BATON_TEST_REQUIRE") == "1" {
		t.Fatalf("%v (BATON_TEST_REQUIRE=1 forbids skipping)", reason)
	}
	t.Skip(reason)
}

// Check ends the test unless err is nil: by [Skip] for [ErrNotInstalled], else as a failure.
func Check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrNotInstalled) {
		Skip(t, err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// reserved holds a UDP socket for each port that has been given out, which keeps other processes from giving it out too.
var reserved sync.Map

// FreePort returns a loopback port that nothing listens on. It lies below the range that systems give to outgoing
// connections, and is reserved until this process ends, so it is still free when a server starts or comes back.
func FreePort() (string, error) {
	var err error
	for range 100 {
		port := strconv.Itoa(12000 + rand.IntN(20000))
		if err = reserve(port); err == nil {
			return port, nil
		}
	}
	return "", err
}

func reserve(port string) error {
	socket, err := net.ListenPacket("udp", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	reserved.Store(port, socket)
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		return err
	}
	return listener.Close()
}
