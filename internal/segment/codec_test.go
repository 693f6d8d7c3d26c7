package segment

import (
	"archive/zip"
	"io"
	"testing"

	"github.com/baton/baton/internal/table/xlsx/xlsxwrite"
)

// hollow is an archive whose entry's data reads as zeros.
type hollow struct {
	head, tail []byte
	tailAt     int64
}

func (h hollow) ReadAt(p []byte, offset int64) (int, error) {
	clear(p)
	if offset < int64(len(h.head)) {
		copy(p, h.head[offset:])
	}
	if gap := h.tailAt - offset; gap < int64(len(p)) {
		copy(p[max(gap, 0):], h.tail[max(-gap, 0):])
	}
	return len(p), nil
}

func TestZipEntryMayPassFourGigabytes(t *testing.T) {
	c := File{Name: "big 2025.01.ZIP", Ext: ".csv"}.codec()
	state := State{Began: 1e9}
	head := c.head(state)
	state.RawSize, state.RawCRC, state.Stored.Size = 20<<30, 7, 5<<30
	file := hollow{head, c.tail(state), state.Stored.Size}

	archive, err := zip.NewReader(file, file.tailAt+int64(len(file.tail)))
	if err != nil {
		t.Fatal(err)
	}
	entry := archive.File[0]
	start, err := entry.DataOffset()
	if err != nil || entry.Name != "big 2025.01.csv" || entry.UncompressedSize64 != 20<<30 || entry.CRC32 != 7 ||
		entry.Modified.Unix() != 1e9 || start+int64(entry.CompressedSize64) != file.tailAt+int64(len(deflateEnd)) {
		t.Errorf("%+v from %d, %v", entry.FileHeader, start, err)
	}
}

func TestEntriesMayLieBeyondFourGigabytes(t *testing.T) {
	book, err := xlsxwrite.NewBook("", nil)
	if err != nil {
		t.Fatal(err)
	}
	c := File{Archive: book}.codec()
	state := State{Began: 1e9, RawSize: 3 << 30}
	state.Stored.Size = 3 << 30
	_, state.Entries = c.between(state)
	state.Stored.Size = 6 << 30
	between, entries := c.between(state)
	state.Entries, state.RawSize, state.RawCRC = entries, 0, 0
	thirdAt := state.Stored.Size + int64(len(between))
	state.Stored.Size = thirdAt
	file := hollow{c.head(state), append(between, c.tail(state)...), 6 << 30}

	archive, err := zip.NewReader(file, file.tailAt+int64(len(file.tail)))
	if err != nil {
		t.Fatal(err)
	}
	if start, err := archive.File[2].DataOffset(); err != nil || start != thirdAt {
		t.Errorf("the third entry begins at %d, %v; want %d", start, err, thirdAt)
	}
	for _, entry := range archive.File[2:] {
		body, err := entry.Open()
		if err == nil {
			_, err = io.Copy(io.Discard, body)
		}
		if err != nil {
			t.Errorf("%s: %v", entry.Name, err)
		}
	}
}
