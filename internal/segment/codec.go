package segment

import (
	"bytes"
	"encoding/binary"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
)

// A codec makes a file of a head, independently compressed pieces and a tail.
// Everything here writes to memory, so nothing can fail.
type codec struct {
	compress func(raw []byte) []byte // nil stores pieces as they are
	head     func(State) []byte
	tail     func(State) []byte // given the State after the last piece

	between func(State) ([]byte, []Entry) // the bytes between two entries of a zip
}

// Compresses reports whether the ending of a name asks for compression.
func Compresses(name string) bool { return File{Name: name}.codec().compress != nil }

func (f File) codec() codec {
	if f.Archive != nil {
		return zipFrame{f.Archive}.codec()
	}
	nothing := func(State) []byte { return nil }
	switch ext := path.Ext(f.Name); strings.ToLower(ext) {
	case ".gz", ".gzip":
		return codec{compress: deflate, head: gzipHead, tail: gzipTail}
	case ".zst", ".zstd":
		return codec{compress: zstdFrame, head: nothing, tail: zstdTail}
	case ".zip":
		entry := strings.TrimSuffix(path.Base(f.Name), ext)
		if !hasExt(entry) {
			entry += f.Ext
		}
		return zipFrame{oneEntry(entry)}.codec()
	}
	return codec{head: nothing, tail: nothing}
}

// hasExt tells "staff.tsv" from "staff" and "staff 2025.01".
func hasExt(name string) bool {
	return strings.Trim(path.Ext(name), ".0123456789") != ""
}

// deflateLevel is the fastest that keeps CSV within about a tenth of the size
// that gzip's default gives.
const deflateLevel = 5

// Compressors are large, so they are held only while they work on a piece.
var (
	deflaters = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, deflateLevel)
		return &deflater{Writer: w}
	}}
	zstdEncoders = sync.Pool{New: func() any {
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(pieceSize),
			zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
		return &zstdEncoder{Encoder: w}
	}}
)

type deflater struct {
	*flate.Writer
	out bytes.Buffer
}

// deflate ends a piece with Flush, on a byte boundary but not at the end of the
// stream. Pieces then join into the one gzip member that browsers will read.
func deflate(raw []byte) []byte {
	d := deflaters.Get().(*deflater)
	defer deflaters.Put(d)
	d.out.Reset()
	d.Reset(&d.out)
	_, _ = d.Write(raw)
	_ = d.Flush()
	return bytes.Clone(d.out.Bytes())
}

// deflateEnd is an empty final block.
const deflateEnd = "\x03\x00"

func gzipHead(State) []byte { return []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255} }

func gzipTail(s State) []byte {
	tail := binary.LittleEndian.AppendUint32([]byte(deflateEnd), s.RawCRC)
	return binary.LittleEndian.AppendUint32(tail, uint32(s.RawSize))
}

type zstdEncoder struct {
	*zstd.Encoder
	out []byte
}

func zstdFrame(raw []byte) []byte {
	e := zstdEncoders.Get().(*zstdEncoder)
	defer zstdEncoders.Put(e)
	e.out = e.EncodeAll(raw, e.out[:0])
	return bytes.Clone(e.out)
}

// zstdTail gives an empty file the one frame that makes it valid.
func zstdTail(s State) []byte {
	if s.RawSize > 0 {
		return nil
	}
	return zstdFrame(nil)
}
