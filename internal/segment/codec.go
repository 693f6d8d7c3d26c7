package segment

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
)

// A codec makes a file of a head, independently compressed pieces and a tail.
// Everything here writes to memory, so nothing can fail.
type codec struct {
	compress func(raw []byte) []byte // nil stores pieces as they are
	head     func(State) []byte
	tail     func(State) []byte // given the State after the last piece
}

func (f File) codec() codec {
	nothing := func(State) []byte { return nil }
	switch ext := path.Ext(f.Name); strings.ToLower(ext) {
	case ".gz", ".gzip":
		return codec{deflate, gzipHead, gzipTail}
	case ".zst", ".zstd":
		return codec{zstdFrame, nothing, zstdTail}
	case ".zip":
		entry := zipEntry(strings.TrimSuffix(path.Base(f.Name), ext))
		if !hasExt(string(entry)) {
			entry += zipEntry(f.Ext)
		}
		return codec{deflate, entry.head, entry.tail}
	}
	return codec{nil, nothing, nothing}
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

// zipEntry is the name of an archive's one entry. Its sizes follow its data, so
// the head can be written before they are known.
type zipEntry string

func (e zipEntry) head(s State) []byte {
	head, _ := e.frame(s, 0)
	return head
}

func (e zipEntry) tail(s State) []byte {
	compressed := s.Stored.Size - int64(len(e.head(s))) + int64(len(deflateEnd))
	_, tail := e.frame(s, compressed)
	return append([]byte(deflateEnd), tail...)
}

// frame has archive/zip write the whole archive, ZIP64 records included, with
// zeros for the entry's data, and returns what lies before and after them.
func (e zipEntry) frame(s State, compressed int64) (head, tail []byte) {
	const sizesFollow, utf8Name = 0x8, 0x800
	header := &zip.FileHeader{
		Name: string(e), Method: zip.Deflate, Flags: sizesFollow | utf8Name, ReaderVersion: 20, CreatorVersion: 20,
		CRC32: s.RawCRC, UncompressedSize64: uint64(s.RawSize), CompressedSize64: uint64(compressed),
	}
	header.SetModTime(time.Unix(s.Began, 0)) //nolint:staticcheck // CreateRaw ignores Modified
	header.SetMode(0o644)

	var out skipper
	archive := zip.NewWriter(&out)
	data, _ := archive.CreateRaw(header)
	_ = archive.Flush()
	head, out = out.kept, skipper{skip: compressed}
	zeros := make([]byte, min(compressed, 64<<10))
	for left := compressed; left > 0; left -= int64(len(zeros)) {
		_, _ = data.Write(zeros[:min(left, int64(len(zeros)))])
	}
	_ = archive.Close()
	return head, out.kept
}

// skipper keeps what is written after the first skip bytes.
type skipper struct {
	skip int64
	kept []byte
}

func (s *skipper) Write(p []byte) (int, error) {
	n := min(s.skip, int64(len(p)))
	s.skip -= n
	s.kept = append(s.kept, p[n:]...)
	return len(p), nil
}
