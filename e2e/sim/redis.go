package main

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
)

// A redisServer is miniredis with what a simulation needs beside: it tells what each call wrote, and it can be
// full, fail in a script, or lose writes. The round's lock guards it.
type redisServer struct {
	data    *miniredis.Miniredis
	peer    *server.Peer
	replies bytes.Buffer
	scripts *scripts
	expired time.Time // when TTLs were last counted down

	listeners map[string][]*connection // by channel
	writes    [][]string               // of the call in hand

	full    bool
	refused int      // calls, for being full
	replica *replica // set while it lags
}

// ttlPrecision is how long a key may outlive its TTL. To count them down, miniredis sorts all keys.
const ttlPrecision = 250 * time.Millisecond

// These are the commands that a full Redis refuses.
var growing = []string{"SET", "HSET", "HSETNX", "HINCRBY", "INCR", "INCRBY", "SADD", "ZADD", "ZINCRBY", "LPUSH", "RPUSH", "XADD"}

func newRedisServer(seed uint64, edits []edit) *redisServer {
	s := &redisServer{data: miniredis.NewMiniRedis(), listeners: map[string][]*connection{}, expired: time.Now()}
	s.data.Seed(int(seed))
	conn, _ := s.data.Dial() // this starts it with no socket, and cannot fail
	_ = conn.Close()
	s.peer = server.NewPeer(bufio.NewWriter(&s.replies))
	s.scripts = newScripts(s, edits)
	return s
}

// call runs a client's command, and returns its reply and the writes that it made.
func (s *redisServer) call(command []string) (reply []byte, writes [][]string) {
	if elapsed := time.Since(s.expired); elapsed > ttlPrecision {
		s.data.FastForward(elapsed)
		s.expired = time.Now()
	}
	s.writes = nil
	if name := command[0]; name == "eval" || name == "evalsha" {
		reply = s.scripts.eval(command)
	} else {
		reply = slices.Clone(s.do(command))
	}
	return reply, s.writes
}

// do runs a command of a client or of a script. The reply lasts until the next.
func (s *redisServer) do(command []string) []byte {
	command[0] = strings.ToUpper(command[0])
	name := command[0]
	switch {
	case name == "PUBLISH":
		for _, listener := range s.listeners[command[1]] {
			listener.notify(command[1], command[2])
		}
		return appendHeader(nil, ':', 0)
	case s.full && len(s.writes) == 0 && slices.Contains(growing, name): // a script is judged by its first write
		s.refused++
		return errorReply("OOM command not allowed when used memory > 'maxmemory'.")
	case len(command) > 1 && name != "INFO" && !s.data.IsReadOnlyCommand(name):
		s.writes = append(s.writes, command)
		s.replica.beforeWrite(command)
	}
	s.replies.Reset()
	s.data.Server().Dispatch(s.peer, command)
	s.peer.Flush()
	return s.replies.Bytes()
}

// splitKey returns a key's partition, as its prefix, and its name there.
func splitKey(key string) (partition, name string) {
	cut := strings.Index(key, "}:") + 2
	return key[:cut], key[cut:]
}
