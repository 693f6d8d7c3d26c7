package segment

import (
	"archive/zip"
	"hash/crc32"
	"io"
	"iter"
	"slices"
	"time"
)

// An Archive makes a File a zip. What is appended goes into its current entry.
type Archive interface {
	// EntryName returns the name of an entry, counted from 0.
	EntryName(index int) string

	// EntryEnd returns what is added to each entry when it ends.
	EntryEnd() string

	// Index yields the name and content of the small files that follow the entries.
	Index(entries int) iter.Seq2[string, string]
}

// An Entry is a finished entry of an Archive.
type Entry struct {
	Size    int64  `json:"size"` // as stored
	RawSize int64  `json:"rawSize"`
	RawCRC  uint32 `json:"rawCRC"`
}

// oneEntry is an Archive with nothing but an entry of that name.
type oneEntry string

func (e oneEntry) EntryName(int) string { return string(e) }
func (oneEntry) EntryEnd() string       { return "" }

func (oneEntry) Index(int) iter.Seq2[string, string] {
	return func(func(string, string) bool) {}
}

// A zipFrame makes the bytes round the data of an Archive's entries. An entry's
// sizes follow its data, so its header can be stored before they are known.
type zipFrame struct{ archive Archive }

func (z zipFrame) codec() codec {
	return codec{compress: deflate, head: z.head, between: z.between, tail: z.tail}
}

func (z zipFrame) head(s State) []byte { return z.render(s, []Entry{{}}, 0, false).kept }

// between ends the current entry and begins the next. It also returns the Entries that are then finished.
func (z zipFrame) between(s State) ([]byte, []Entry) {
	end, finished := z.endEntry(s)
	frame := z.render(s, append(slices.Clone(finished), Entry{}), s.Stored.Size+int64(len(end)), false)
	return append(end, frame.kept...), finished
}

func (z zipFrame) tail(s State) []byte {
	end, finished := z.endEntry(s)
	return append(end, z.render(s, finished, s.Stored.Size+int64(len(end)), true).kept...)
}

// endEntry returns the last of the current entry's data, and the Entries with that one added.
func (z zipFrame) endEntry(s State) (end []byte, finished []Entry) {
	last := []byte(z.archive.EntryEnd())
	if len(last) > 0 {
		end = deflate(last)
	}
	end = append(end, deflateEnd...)

	finished = append(slices.Clone(s.Entries), Entry{})
	start := z.render(s, finished, s.Stored.Size, false).written
	finished[len(s.Entries)] = Entry{
		Size:    s.Stored.Size - start + int64(len(end)),
		RawSize: s.RawSize + int64(len(last)),
		RawCRC:  crc32.Update(s.RawCRC, crc32.IEEETable, last),
	}
	return end, finished
}

// render has archive/zip write the archive from its start, ZIP64 records
// included, with zeros for the entries' data. It keeps what comes after the
// first skip bytes. Unless whole is set, it stops after the last entry's data.
func (z zipFrame) render(s State, entries []Entry, skip int64, whole bool) skipper {
	const sizesFollow, utf8Name = 0x8, 0x800
	header := func(name string) *zip.FileHeader {
		h := &zip.FileHeader{Name: name, Method: zip.Deflate, Flags: sizesFollow | utf8Name, ReaderVersion: 20, CreatorVersion: 20}
		h.SetModTime(time.Unix(s.Began, 0)) //nolint:staticcheck // CreateRaw ignores Modified
		h.SetMode(0o644)
		return h
	}
	out := skipper{skip: skip}
	archive := zip.NewWriter(&out)
	for i, entry := range entries {
		h := header(z.archive.EntryName(i))
		h.CRC32, h.UncompressedSize64, h.CompressedSize64 = entry.RawCRC, uint64(entry.RawSize), uint64(entry.Size)
		data, _ := archive.CreateRaw(h)
		writeZeros(data, entry.Size)
	}
	if !whole {
		_ = archive.Flush()
		return out
	}
	for name, content := range z.archive.Index(len(entries)) {
		packed := append(deflate([]byte(content)), deflateEnd...)
		h := header(name)
		h.CRC32, h.UncompressedSize64, h.CompressedSize64 = crc32.ChecksumIEEE([]byte(content)), uint64(len(content)), uint64(len(packed))
		data, _ := archive.CreateRaw(h)
		_, _ = data.Write(packed)
	}
	_ = archive.Close()
	return out
}

func writeZeros(w io.Writer, n int64) {
	zeros := make([]byte, min(n, 64<<10))
	for ; n > 0; n -= int64(len(zeros)) {
		_, _ = w.Write(zeros[:min(n, int64(len(zeros)))])
	}
}

// skipper keeps what is written after the first skip bytes.
type skipper struct {
	skip, written int64
	kept          []byte
}

func (s *skipper) Write(p []byte) (int, error) {
	skipped := min(max(s.skip-s.written, 0), int64(len(p)))
	s.kept = append(s.kept, p[skipped:]...)
	s.written += int64(len(p))
	return len(p), nil
}
