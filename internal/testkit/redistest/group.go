package redistest

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// servers are several processes that work together.
type servers []*Server

func (ss servers) addrs() []string {
	addrs := make([]string, len(ss))
	for i, s := range ss {
		addrs[i] = s.Addr()
	}
	return addrs
}

func (ss servers) close() {
	for _, s := range ss {
		s.Close()
	}
}

// Call sends one command on a connection of its own, and gives up soon on a dead or frozen server.
func (s *Server) Call(args ...any) *redis.Cmd {
	rdb := redis.NewClient(&redis.Options{
		Addr: s.Addr(), TLSConfig: s.tlsConfig(), Protocol: 2, MaxRetries: -1, DialerRetries: 1, ReadTimeout: 2 * time.Second,
	})
	defer rdb.Close()
	return rdb.Do(context.Background(), args...)
}

// says reports whether the text that a command returns contains want.
func (s *Server) says(want string, args ...any) bool {
	text, _ := s.Call(args...).Text() // no answer says nothing
	return strings.Contains(text, want)
}

func (s *Server) running() bool {
	select {
	case <-s.proc.Exited():
		return false
	default:
		return true
	}
}

func (s *Server) isPrimary() bool { return s.running() && s.says("role:master", "INFO", "replication") }

// InSync reports whether the server is a replica that is following its primary.
func (s *Server) InSync() bool { return s.says("master_link_status:up", "INFO", "replication") }

// replication makes a new replica's first copy start at once rather than after five seconds.
var replication = []string{"--repl-diskless-sync-delay", "0"}

// await polls, since servers announce none of these changes.
func await(what string, done func() bool) error {
	deadline := time.Now().Add(time.Minute)
	for !done() {
		if time.Now().After(deadline) {
			return fmt.Errorf("redistest: gave up waiting for %s", what)
		}
		time.Sleep(25 * time.Millisecond)
	}
	return nil
}
