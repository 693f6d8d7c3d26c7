package xlsxread

import (
	"context"
	"fmt"
	"io"

	"github.com/baton/baton/checkpoint"
)

// blockSize is how much is fetched at a time. A smaller file takes one request.
const blockSize = 512 << 10

// A storedFile gives random access to one version of an object. It keeps its
// last request open, so reading straight on makes no other.
type storedFile struct {
	ctx    context.Context
	bucket checkpoint.Bucket
	object checkpoint.Object

	body  io.ReadCloser // stands at the end of block
	block []byte
	start int64 // of block, in the file
	err   error // the store's failure, as opposed to a fault in the file
}

// ReadAt implements io.ReaderAt, but for one goroutine at a time.
func (f *storedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		if offset < 0 || offset >= f.object.Size {
			return n, io.EOF
		}
		if f.err == nil && (offset < f.start || offset >= f.start+int64(len(f.block))) {
			f.err = f.fetch(offset - offset%blockSize)
		}
		if f.err != nil {
			return n, f.err
		}
		copied := copy(p[n:], f.block[offset-f.start:])
		n += copied
		offset += int64(copied)
	}
	return n, nil
}

func (f *storedFile) fetch(start int64) error {
	if f.body == nil || start != f.start+int64(len(f.block)) {
		f.close()
		body, err := f.bucket.Read(f.ctx, f.object, start)
		if err != nil {
			return err
		}
		f.body = body
	}
	if f.block == nil {
		f.block = make([]byte, min(blockSize, f.object.Size))
	}
	f.start, f.block = start, f.block[:min(blockSize, f.object.Size-start)]
	if _, err := io.ReadFull(f.body, f.block); err != nil {
		return fmt.Errorf("read %s: %w", f.object.Name, unexpected(err))
	}
	return nil
}

// unexpected keeps a store that stops early from passing for the end of the rows.
func unexpected(err error) error {
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is already a failure
		return io.ErrUnexpectedEOF
	}
	return err
}

func (f *storedFile) close() {
	if f.body != nil {
		f.body.Close()
		f.body = nil
	}
}
