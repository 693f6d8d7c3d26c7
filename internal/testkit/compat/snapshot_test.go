package compat_test

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
)

// A snapshot is all that a release had stored at one moment, in a form that any Redis can load.
type snapshot struct {
	Taken time.Time
	Jobs  map[string]string // what the test calls a job → its ID
	Files map[string][]byte
	Keys  map[string]value
}

type value struct {
	String string             `json:",omitzero"`
	Hash   map[string]string  `json:",omitzero"`
	List   []string           `json:",omitzero"`
	Set    []string           `json:",omitzero"`
	Sorted map[string]float64 `json:",omitzero"`
	Stream []streamEntry      `json:",omitzero"`
}

type streamEntry struct {
	ID     string
	Values map[string]any
}

func (s *snapshot) take(ctx context.Context, rdb redis.UniversalClient, b bucket) {
	s.Taken, s.Keys, s.Files = time.Now().UTC(), map[string]value{}, map[string][]byte{}
	for _, key := range must.Get(rdb.Keys(ctx, "*").Result()) {
		var v value
		switch must.Get(rdb.Type(ctx, key).Result()) {
		case "string":
			v.String = must.Get(rdb.Get(ctx, key).Result())
		case "hash":
			v.Hash = must.Get(rdb.HGetAll(ctx, key).Result())
		case "list":
			v.List = must.Get(rdb.LRange(ctx, key, 0, -1).Result())
		case "set":
			v.Set = must.Get(rdb.SMembers(ctx, key).Result())
		case "zset":
			v.Sorted = map[string]float64{}
			for _, z := range must.Get(rdb.ZRangeWithScores(ctx, key, 0, -1).Result()) {
				v.Sorted[z.Member.(string)] = z.Score
			}
		case "stream":
			for _, message := range must.Get(rdb.XRange(ctx, key, "-", "+").Result()) {
				v.Stream = append(v.Stream, streamEntry{message.ID, message.Values})
			}
		}
		s.Keys[key] = v
	}
	for object, err := range b.List(ctx, "") {
		must.Do(err)
		s.Files[object.Name] = must.Get(fs.ReadFile(os.DirFS(b.dir), object.Name))
	}
}

func (s *snapshot) load(ctx context.Context, rdb redis.UniversalClient, b bucket) {
	pipe := rdb.Pipeline()
	for key, v := range s.Keys {
		if v.String != "" {
			pipe.Set(ctx, key, v.String, 0)
		}
		for field, text := range v.Hash {
			pipe.HSet(ctx, key, field, text)
		}
		for _, text := range v.List {
			pipe.RPush(ctx, key, text)
		}
		for _, member := range v.Set {
			pipe.SAdd(ctx, key, member)
		}
		for member, score := range v.Sorted {
			pipe.ZAdd(ctx, key, redis.Z{Member: member, Score: score})
		}
		for _, entry := range v.Stream {
			pipe.XAdd(ctx, &redis.XAddArgs{Stream: key, ID: entry.ID, Values: entry.Values})
		}
	}
	must.Get(pipe.Exec(ctx))
	for name, content := range s.Files {
		must.Get(b.Write(ctx, name, strings.NewReader(string(content)), checkpoint.WriteOptions{}))
	}
}

// A bucket is a directory whose URL and versions are the same wherever and whenever it is made.
type bucket struct {
	checkpoint.Bucket
	dir string
}

func newBucket(t *testing.T) bucket {
	dir := t.TempDir()
	return bucket{checkpoint.Dir(dir), dir}
}

func (bucket) URL() string { return "fixture://bucket" }

func (b bucket) Write(ctx context.Context, name string, content io.Reader, o checkpoint.WriteOptions) (checkpoint.Object, error) {
	if object, err := b.Bucket.Write(ctx, name, content, o); err != nil {
		return object, err
	}
	must.Do(os.Chtimes(filepath.Join(b.dir, name), time.Time{}, time.Unix(1e9, 0)))
	return b.Stat(ctx, name)
}
