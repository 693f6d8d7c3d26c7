// Package integration_test writes segments to every store. It lies apart from package segment because
// go mod tidy would otherwise put the cloud SDK in the go.sum of every program that imports iteration.
package integration_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/leftover"
	"github.com/baton/baton/internal/segment"
	"github.com/baton/baton/internal/testkit/gcstest"
	"github.com/baton/baton/testutil"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

// export drives a File as a job does, with its State kept as JSON.
type export struct {
	*testing.T
	segment.File
	saved []byte
}

func begin(t *testing.T, bucket checkpoint.Bucket, name string) *export {
	t.Helper()
	e := &export{T: t, File: segment.File{Bucket: bucket, Name: name, Ext: ".csv", Prefix: "tmp/", Tag: "job"}}
	state, err := e.Begin(t.Context(), time.Now())
	e.want(err, nil)
	e.want(e.save(state), nil)
	return e
}

func eachStore(t *testing.T, test func(*testing.T, checkpoint.Bucket)) {
	t.Run("dir", func(t *testing.T) { test(t, checkpoint.Dir(t.TempDir())) })
	t.Run("gcs", func(t *testing.T) { test(t, gcstest.Start(t).Bucket) })
}

func (e *export) want(err, want error) {
	e.Helper()
	if !errors.Is(err, want) {
		e.Fatalf("error %v, want %v", err, want)
	}
}

func (e *export) save(state segment.State) (err error) {
	e.saved, err = json.Marshal(state)
	return err
}

func (e *export) resume() *segment.Writer {
	var state segment.State
	e.want(json.Unmarshal(e.saved, &state), nil)
	w := e.Resume(state)
	e.Cleanup(w.Close)
	return w
}

// add stores each text as a segment, through a new Writer.
func (e *export) add(texts ...string) {
	e.Helper()
	w := e.resume()
	for _, text := range texts {
		w.Append([]byte(text))
		e.cut(w)
	}
}

func (e *export) cut(w *segment.Writer) {
	e.Helper()
	if upload := w.Cut(); upload != nil {
		state, err := upload(e.Context())
		e.want(errors.Join(err, e.save(state)), nil)
	}
}

func carryOn() error { return nil }

func (e *export) end(w *segment.Writer) {
	if !bytes.Contains(e.saved, []byte("sealed")) && w.End() {
		e.cut(w)
	}
}

func (e *export) finish(text string) error {
	w := e.resume()
	w.Append([]byte(text))
	e.end(w)
	_, err := w.Publish(e.Context(), e.save, carryOn)
	return err
}

func (e *export) put(name, text string) {
	_, err := e.Bucket.Write(e.Context(), name, strings.NewReader(text), checkpoint.WriteOptions{})
	e.want(err, nil)
}

func (e *export) segments() (names []string) {
	for obj, err := range e.Bucket.List(e.Context(), e.Prefix) {
		e.want(err, nil)
		names = append(names, obj.Name)
	}
	return names
}

func (e *export) holds(want string) {
	e.Helper()
	obj, err := e.Bucket.Stat(e.Context(), e.Name)
	e.want(err, nil)
	body, err := e.Bucket.Read(e.Context(), obj, 0)
	e.want(err, nil)
	defer body.Close()
	stored, err := io.ReadAll(body)
	e.want(err, nil)

	var r io.Reader = bytes.NewReader(stored)
	switch path.Ext(e.Name) {
	case ".gz":
		zr, err := gzip.NewReader(r)
		e.want(err, nil)
		zr.Multistream(false) // as browsers read it
		r = zr
	case ".zst":
		zr, err := zstd.NewReader(r)
		e.want(err, nil)
		defer zr.Close()
		r = zr
	case ".zip":
		archive, err := zip.NewReader(bytes.NewReader(stored), obj.Size)
		e.want(err, nil)
		r, err = archive.Open("社員.csv")
		e.want(err, nil)
	}
	got, err := io.ReadAll(r)
	e.want(err, nil)
	if string(got) != want {
		e.Fatalf("%s holds %d bytes, %.40q; want %d, %.40q", e.Name, len(got), got, len(want), want)
	}
}

// faulty calls hook before each call of the named method.
func faulty(bucket checkpoint.Bucket, method string, hook func(name string) error) checkpoint.Bucket {
	return testutil.FaultyBucket{Bucket: bucket, Before: func(_ context.Context, call testutil.BucketCall) error {
		if call.Method != method {
			return nil
		}
		return hook(call.Name)
	}}
}

func TestEveryFormatSurvivesResumesAndAbandonedWriters(t *testing.T) {
	for _, name := range []string{"f.csv", "f.csv.gz", "f.csv.zst", "社員.zip", "out/社員.csv.zip"} {
		t.Run(name, func(t *testing.T) {
			eachStore(t, func(t *testing.T, bucket checkpoint.Bucket) {
				e := begin(t, faulty(bucket, "Read", func(name string) error {
					t.Errorf("downloaded %s", name)
					return nil
				}), name)
				random, want := rand.New(rand.NewPCG(1, 2)), ""
				for _, size := range []int{0, 1, 150_000, 0, 5} {
					var text []byte
					for range size {
						text = fmt.Appendf(text, "%d,row\n", random.Uint32())
					}
					e.add(string(text), "between\n")
					want += string(text) + "between\n"

					committed := e.saved
					e.add("uploaded, but never committed")
					e.saved = committed
				}
				e.want(e.finish("end\n"), nil)
				e.Bucket = bucket
				e.holds(want + "end\n")
				e.want(leftover.Clear(t.Context(), bucket, e.Prefix), nil)
				if left := e.segments(); len(left) > 0 {
					t.Errorf("left %v", left)
				}
			})
		})
	}
}

func TestSmallOrEmptyFileIsOneUpload(t *testing.T) {
	for _, name := range []string{"f", "f.gz", "f.zst", "社員.zip"} {
		for _, text := range []string{"", "small"} {
			var writes []string
			e := begin(t, faulty(checkpoint.Dir(t.TempDir()), "Write", func(name string) error {
				writes = append(writes, name)
				return nil
			}), name)
			e.want(e.finish(text), nil)
			e.holds(text)
			if len(writes) != 1 {
				t.Errorf("%s: wrote %v", name, writes)
			}
		}
	}
}

func TestLongJoinResumesWithoutRepeatingItself(t *testing.T) {
	composes := 0
	noGrouper := struct{ checkpoint.Bucket }{checkpoint.Dir(t.TempDir())}
	e := begin(t, faulty(noGrouper, "Compose", func(string) error { composes++; return nil }), "f.gz")
	want := ""
	for i := range 1100 {
		e.add(fmt.Sprintln(i))
		want += fmt.Sprintln(i)
	}
	if len(e.saved) > 200 {
		t.Errorf("the state has grown to %s", e.saved)
	}
	e.end(e.resume())
	stop := errors.New("stop")
	for err := stop; err != nil; {
		e.want(err, stop)
		_, statErr := e.Bucket.Stat(t.Context(), e.Name)
		e.want(statErr, fs.ErrNotExist)
		_, err = e.resume().Publish(t.Context(), e.save, func() error {
			if composes%12 == 0 {
				return stop
			}
			return nil
		})
	}
	e.holds(want)
	if composes != 35+2+1 {
		t.Errorf("%d composes", composes)
	}
}

func TestMissingOrDamagedSegmentYieldsNoFile(t *testing.T) {
	for _, damage := range []string{"missing", "x", "too long"} {
		eachStore(t, func(t *testing.T, bucket checkpoint.Bucket) {
			e := begin(t, bucket, "f")
			e.add(strings.Split(strings.Repeat("a", 40), "")...)
			if victim := e.segments()[7]; damage == "missing" {
				e.want(bucket.Delete(t.Context(), victim), nil)
			} else {
				e.put(victim, damage)
			}
			e.want(e.finish(""), segment.ErrDamaged)
			_, err := bucket.Stat(t.Context(), "f")
			e.want(err, fs.ErrNotExist)
		})
	}
}

func TestOnlyTheFileThatStoodAtTheStartIsOverwritten(t *testing.T) {
	eachStore(t, func(t *testing.T, bucket checkpoint.Bucket) {
		e := begin(t, bucket, "f")
		e.put("f", "theirs")
		e.want(e.finish("mine.."), segment.ErrExists)
		_, err := e.Begin(t.Context(), time.Now())
		e.want(err, segment.ErrExists)

		e.Overwrite = true
		state, err := e.Begin(t.Context(), time.Now())
		e.want(errors.Join(err, e.save(state)), nil)
		e.add("mine")
		e.holds("theirs")
		e.want(e.finish(""), nil)
		e.holds("mine")

		e.put("f", "theirs again")
		e.want(e.finish(""), segment.ErrExists)
		e.holds("theirs again")
	})
}

func TestOwnFileAtTheNameIsRecognised(t *testing.T) {
	eachStore(t, func(t *testing.T, bucket checkpoint.Bucket) {
		joined := begin(t, bucket, "joined")
		joined.add("a")
		joined.want(joined.finish("b"), nil)
		joined.want(leftover.Clear(t.Context(), bucket, joined.Prefix), nil)
		joined.want(joined.finish(""), nil)
		joined.holds("ab")

		small := begin(t, bucket, "small")
		small.want(small.finish("first pass"), nil)
		small.want(small.finish("second pass, over rows that have changed"), nil)
		small.holds("second pass, over rows that have changed")
	})
}

func TestStaleWriterCannotReplaceItsSuccessorsFile(t *testing.T) {
	eachStore(t, func(t *testing.T, bucket checkpoint.Bucket) {
		e := begin(t, bucket, "f")
		stale, lost, saves := e.resume(), errors.New("lease lost"), 0
		stale.Append([]byte("stale"))
		_, err := stale.Publish(t.Context(), func(state segment.State) error {
			saves++
			if saves > 1 {
				return lost
			}
			return errors.Join(e.save(state), e.finish("fresh")) // frozen just after its save
		}, carryOn)
		e.want(err, lost)
		e.holds("fresh")
	})
}

func TestLostRepliesChangeNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen sync.Map
		e := begin(t, testutil.FaultyBucket{Bucket: checkpoint.Dir(t.TempDir()), After: func(_ context.Context, call testutil.BucketCall) error {
			if _, again := seen.LoadOrStore(call, true); !again {
				return errors.New("reply lost")
			}
			return nil
		}}, "f")
		want := strings.Repeat("abc", 12)
		e.add(strings.Split(want, "")...)
		e.want(e.finish(""), nil)
		e.holds(want)
	})
}
