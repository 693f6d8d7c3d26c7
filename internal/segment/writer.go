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

	// maxCompressing bounds the raw pieces that one Writer holds.
	maxCompressing = 4

	// uploadTimeout ends an attempt whose connection has gone silent.
	uploadTimeout = 2 * time.Minute
)

// cores bounds the compressors in use by all Writers together.
var cores = make(chan struct{}, runtime.GOMAXPROCS(0))

var rawPieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// A Writer adds to a File. It holds two segments at most, one filling and one
// uploading, so a slow store makes Cut wait. It is not safe for concurrent use.
type Writer struct {
	file  File
	codec codec
	token string

	raw         []byte   // not yet in a piece
	filling     *segment // not yet cut
	compressing chan struct{}
	rawSize     int64
	rawCRC      uint32

	// The upload, while there is one, owns state and err.
	upload sync.WaitGroup
	state  State
	err    error
}

type segment struct {
	pieces     []*[]byte
	compressed sync.WaitGroup
	size       atomic.Int64 // of the pieces compressed so far
	rawSize    int64        // of the whole file, to the end of this segment
	rawCRC     uint32
}

// Resume returns a Writer that carries on from state. The caller closes it.
func (f File) Resume(state State) *Writer {
	return &Writer{
		file: f, codec: f.codec(), token: rand.Text()[:12],
		filling: new(segment), compressing: make(chan struct{}, maxCompressing),
		state: state, rawSize: state.RawSize, rawCRC: state.RawCRC,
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

// Size returns the stored size of the segment that is filling, but for the last
// few pieces.
func (w *Writer) Size() int64 { return w.filling.size.Load() }

func (w *Writer) endPiece() {
	piece, seg := w.raw, w.filling
	if len(piece) == 0 {
		return
	}
	w.raw = nil
	w.rawSize += int64(len(piece))
	w.rawCRC = crc32.Update(w.rawCRC, crc32.IEEETable, piece)
	seg.pieces = append(seg.pieces, &piece)
	if w.codec.compress == nil {
		seg.size.Add(int64(len(piece)))
		return
	}
	w.compressing <- struct{}{}
	cores <- struct{}{}
	seg.compressed.Go(func() {
		raw := piece
		piece = w.codec.compress(raw)
		seg.size.Add(int64(len(piece)))
		if cap(raw) >= pieceSize {
			rawPieces.Put((*[pieceSize]byte)(raw[:pieceSize]))
		}
		<-cores
		<-w.compressing
	})
}

// take ends the segment that is filling, once the one before it is uploaded.
func (w *Writer) take() (*segment, error) {
	w.endPiece()
	if _, err := w.Wait(); err != nil {
		return nil, err
	}
	seg := w.filling
	seg.rawSize, seg.rawCRC = w.rawSize, w.rawCRC
	w.filling = new(segment)
	return seg, nil
}

// Cut ends the segment and uploads it in the background. Once it is stored,
// commit is called with the State that includes it, and always before the next
// Cut's. If either fails, the next Cut or Wait returns the error.
func (w *Writer) Cut(ctx context.Context, commit func(State) error) error {
	seg, err := w.take()
	if err != nil {
		return err
	}
	w.upload.Go(func() {
		if len(seg.pieces) > 0 {
			w.err = w.store(ctx, seg, false)
		}
		if w.err == nil {
			w.err = commit(w.state)
		}
	})
	return nil
}

// Wait waits for the last Cut and returns the State after it.
func (w *Writer) Wait() (State, error) {
	w.upload.Wait()
	return w.state, w.err
}

// Close waits for the Writer's goroutines. What was not cut is dropped.
func (w *Writer) Close() {
	w.upload.Wait()
	w.filling.compressed.Wait()
}

func (w *Writer) store(ctx context.Context, seg *segment, last bool) error {
	body, next := w.assemble(seg, last)
	name := w.file.Prefix + segmentKey(w.state.Segments, w.token) + after + w.state.Last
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
	return err
}

// assemble returns the bytes of seg and the State that follows them.
func (w *Writer) assemble(seg *segment, last bool) (body [][]byte, next State) {
	next = w.state
	next.RawSize, next.RawCRC = seg.rawSize, seg.rawCRC
	add := func(p []byte) {
		body = append(body, p)
		_, _ = next.Stored.Write(p)
	}
	if next.Segments == 0 {
		add(w.codec.head(w.state))
	}
	seg.compressed.Wait()
	for _, piece := range seg.pieces {
		add(*piece)
	}
	if last {
		add(w.codec.tail(next))
	}
	next.Segments, next.Last, next.Sealed = next.Segments+1, w.token, last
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

// A segment's name is its key, after, and the token of the segment before it.
const after = "-after-"

func segmentKey(index int, token string) string { return fmt.Sprintf("%08d-%s", index, token) }
