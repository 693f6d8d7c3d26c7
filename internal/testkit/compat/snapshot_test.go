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

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func (s *snapshot) take(ctx context.Context, rdb redis.UniversalClient, b bucket) {
	s.Taken, s.Keys, s.Files = time.Now().UTC(), map[string]value{}, map[string][]byte{}
	for _, key := range must(rdb.Keys(ctx, "*").Result()) {
		var v value
		switch must(rdb.Type(ctx, key).Result()) {
		case "string":
			v.String = must(rdb.Get(ctx, key).Result())
		case "hash":
			v.Hash = must(rdb.HGetAll(ctx, key).Result())
		case "list":
			v.List = must(rdb.LRange(ctx, key, 0, -1).Result())
		case "set":
			v.Set = must(rdb.SMembers(ctx, key).Result())
		case "zset":
			v.Sorted = map[string]float64{}
			for _, z := range must(rdb.ZRangeWithScores(ctx, key, 0, -1).Result()) {
				v.Sorted[z.Member.(string)] = z.Score
			}
		case "stream":
			for _, message := range must(rdb.XRange(ctx, key, "-", "+").Result()) {
				v.Stream = append(v.Stream, streamEntry{message.ID, message.Values})
			}
		}
		s.Keys[key] = v
	}
	for object, err := range b.List(ctx, "") {
		check(err)
		s.Files[object.Name] = must(fs.ReadFile(os.DirFS(b.dir), object.Name))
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
	must(pipe.Exec(ctx))
	for name, content := range s.Files {
		must(b.Write(ctx, name, strings.NewReader(string(content)), checkpoint.WriteOptions{}))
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
	check(os.Chtimes(filepath.Join(b.dir, name), time.Time{}, time.Unix(1e9, 0)))
	return b.Stat(ctx, name)
}
