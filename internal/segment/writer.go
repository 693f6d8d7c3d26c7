package segment

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/checkpoint"
)

const (
	// pieceSize is large enough that compressing pieces apart costs under 1%.
	pieceSize = 1 << 20

	// segmentSize is the least that S3 joins without a download. It keeps the three
	// segments that a slow store can back up small, and quick to upload within a grace period.
	segmentSize = 5 << 20

	// maxCompressing bounds the raw pieces that one Writer holds.
	maxCompressing = 4

	// uploadTimeout ends an attempt whose connection has gone silent.
	uploadTimeout = 2 * time.Minute
)

// cores bounds the compressors in use by all Writers together.
var cores = make(chan struct{}, runtime.GOMAXPROCS(0))

var rawPieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// A Writer adds to a File. It is not safe for concurrent use, but its Uploads
// may run on another goroutine.
type Writer struct {
	file  File
	codec codec

	raw         []byte   // not yet in a piece
	filling     *segment // not yet cut
	compressing chan struct{}
	rawSize     int64
	rawCRC      uint32
	segmented   bool // some segment has been cut, by this Writer or an earlier one
	ending      bool // the next Cut is the last

	// These belong to the Uploads while any is outstanding.
	state State
	token string
	small smallRun
}

// An Upload stores one segment and returns the State that includes it. Uploads
// must run in the order of their Cuts, and none after one that failed.
type Upload func(context.Context) (State, error)

type segment struct {
	pieces     []*piece
	compressed sync.WaitGroup
	size       atomic.Int64 // as stored, without the pieces that are still being compressed
	last       bool
}

type piece struct {
	data      []byte
	rawSize   int64 // of the file or its entry, to the end of this piece
	rawCRC    uint32
	nextEntry bool // it has no data, and stands between two entries
}

// Resume returns a Writer that carries on from state. The caller closes it.
func (f File) Resume(state State) *Writer {
	return &Writer{
		file: f, codec: f.codec(), token: newToken(),
		filling: new(segment), compressing: make(chan struct{}, maxCompressing),
		state: state, rawSize: state.RawSize, rawCRC: state.RawCRC, segmented: state.Segments > 0,
	}
}

// Append adds p to the segment that is filling.
func (w *Writer) Append(p []byte) {
	for len(w.raw)+len(p) >= pieceSize {
		n := pieceSize - len(w.raw)
		w.raw, p = append(w.raw, p[:n]...), p[n:]
		w.endPiece()
		w.raw = rawPieces.Get().(*[pieceSize]byte)[:0] // only now, so that small files stay small
	}
	w.raw = append(w.raw, p...)
}

// NextEntry ends the current entry of the File's Archive, and begins another.
func (w *Writer) NextEntry() {
	w.endPiece()
	w.filling.pieces = append(w.filling.pieces, &piece{nextEntry: true})
	w.rawSize, w.rawCRC = 0, 0
}

// Full reports whether it is time to Cut.
func (w *Writer) Full() bool { return w.filling.size.Load() >= segmentSize }

func (w *Writer) endPiece() {
	raw, seg := w.raw, w.filling
	if len(raw) == 0 {
		return
	}
	w.raw = nil
	w.rawSize += int64(len(raw))
	w.rawCRC = crc32.Update(w.rawCRC, crc32.IEEETable, raw)
	p := &piece{data: raw, rawSize: w.rawSize, rawCRC: w.rawCRC}
	seg.pieces = append(seg.pieces, p)
	if w.codec.compress == nil {
		seg.size.Add(int64(len(raw)))
		return
	}
	w.compressing <- struct{}{}
	cores <- struct{}{}
	seg.compressed.Go(func() {
		p.data = w.codec.compress(raw)
		seg.size.Add(int64(len(p.data)))
		if cap(raw) >= pieceSize {
			rawPieces.Put((*[pieceSize]byte)(raw[:pieceSize]))
		}
		<-cores
		<-w.compressing
	})
}

// settle puts all that was appended into the segment that is filling.
func (w *Writer) settle(last bool) *segment {
	w.endPiece()
	w.filling.last = last
	return w.filling
}

// Cut ends the segment that is filling. It returns nil if that is empty.
func (w *Writer) Cut() Upload {
	seg := w.settle(w.ending)
	if len(seg.pieces) == 0 && !seg.last {
		return nil
	}
	w.filling, w.segmented, w.ending = new(segment), true, false
	return func(ctx context.Context) (State, error) { return w.store(ctx, seg) }
}

// End marks the end of the input, in a File that is not yet Sealed. It reports
// whether a last Cut must be uploaded before Publish. If not, the file is small,
// and Publish uploads it whole.
func (w *Writer) End() bool {
	w.ending = w.segmented
	return w.ending
}

// Close waits for the pieces that are being compressed.
func (w *Writer) Close() {
	for range maxCompressing {
		w.compressing <- struct{}{}
	}
}

func (w *Writer) store(ctx context.Context, seg *segment) (State, error) {
	body, next := w.assemble(seg)
	before := w.state
	run, ended := w.small.add(before, next, body, MinCopySize(w.file.Bucket))
	if ended {
		// This segment takes the place of the small ones, which are then off the chain.
		before, body, w.token = run.before, run.body, newToken()
		next.Segments, next.Last = before.Segments+1, w.token
	}
	name := w.file.Prefix + segmentKey(before.Segments, w.token) + after + before.Last
	err := retry(ctx, func() error {
		err := w.file.write(ctx, name, body, checkpoint.WriteOptions{IfVersion: checkpoint.Absent})
		if errors.Is(err, checkpoint.ErrChanged) {
			return nil // nobody else knows the name: the reply to an earlier attempt was lost
		}
		return err
	})
	if err == nil {
		w.state = next
	}
	return w.state, err
}

// assemble returns the bytes of seg and the State that follows them.
func (w *Writer) assemble(seg *segment) (body [][]byte, next State) {
	next = w.state
	add := func(p []byte) {
		body = append(body, p)
		_, _ = next.Stored.Write(p)
	}
	if next.Segments == 0 {
		add(w.codec.head(w.state))
	}
	seg.compressed.Wait()
	for _, p := range seg.pieces {
		data := p.data
		if p.nextEntry {
			data, next.Entries = w.codec.between(next)
		}
		add(data)
		next.RawSize, next.RawCRC = p.rawSize, p.rawCRC
	}
	if seg.last {
		add(w.codec.tail(next))
	}
	next.Segments, next.Last, next.Sealed = next.Segments+1, w.token, seg.last
	return body, next
}

func (f File) write(ctx context.Context, name string, body [][]byte, opts checkpoint.WriteOptions) error {
	ctx, cancel := context.WithTimeout(ctx, uploadTimeout)
	defer cancel()
	opts.Scratch, opts.Want = f.Prefix, new(checkpoint.Checksum)
	for _, p := range body {
		_, _ = opts.Want.Write(p)
	}
	r := net.Buffers(slices.Clone(body))
	_, err := f.Bucket.Write(ctx, name, &r, opts)
	return err
}

func newToken() string { return rand.Text()[:12] }

// after joins the two halves of a segment's name: its own key, and the token of the segment before it.
const after = "-after-"

func segmentKey(index int, token string) string { return fmt.Sprintf("%08d-%s", index, token) }
