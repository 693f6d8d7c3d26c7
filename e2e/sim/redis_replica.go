package main

import (
	"github.com/alicebob/miniredis/v2"
)

// A replica has stopped receiving the writes to some partitions. It keeps each key as it was before the first
// write that it missed, so that a failover can go back to that.
type replica struct {
	data    *miniredis.Miniredis
	lags    func(partition string) bool
	missed  [][]string
	saved   map[string]bool
	streams map[string][]miniredis.StreamEntry // apart, since a copy by miniredis shares their entries
}

const primaryDB, replicaDB = 0, 1

func (s *redisServer) lag(lags func(partition string) bool) {
	s.replica = &replica{data: s.data, lags: lags, saved: map[string]bool{}, streams: map[string][]miniredis.StreamEntry{}}
}

func (r *replica) beforeWrite(command []string) {
	if partition, _ := splitKey(command[1]); r == nil || !r.lags(partition) {
		return
	}
	r.missed = append(r.missed, command)
	keys := command[1:2]
	if command[0] == "DEL" || command[0] == "UNLINK" {
		keys = command[1:]
	}
	for _, key := range keys {
		if !r.saved[key] {
			r.save(key)
		}
	}
}

func (r *replica) save(key string) {
	r.saved[key] = true
	if r.data.Type(key) != "stream" {
		_ = r.data.Copy(primaryDB, key, replicaDB, key) // a missing key has no copy
		return
	}
	entries, _ := r.data.Stream(key)
	r.streams[key] = append([]miniredis.StreamEntry{}, entries...)
}

// failOver loses the writes that the replica missed, and returns them.
func (s *redisServer) failOver() (lost [][]string) {
	for key := range s.replica.saved {
		s.data.Del(key)
		_ = s.data.Copy(replicaDB, key, primaryDB, key)
		for _, entry := range s.replica.streams[key] {
			_, _ = s.data.XAdd(key, entry.ID, entry.Values)
		}
	}
	s.data.DB(replicaDB).FlushDB()
	lost, s.replica = s.replica.missed, nil
	return lost
}
