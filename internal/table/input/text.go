package input

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	bufferSize    = 64 << 10
	maxZstdWindow = 32 << 20 // held in memory; zstd needs --long or --ultra to go past 8 MiB
	utf8BOM       = "\uFEFF"
)

// unwrap puts decompression and decoding between the stored bytes and s.text.
func (s *Stream) unwrap(stored *bufio.Reader) error {
	content, err := s.decompress(stored)
	if err != nil {
		return err
	}
	head, err := peek(content)
	if err != nil {
		return err
	}
	if kind := binaryKind(head); kind != "" {
		return Refuse("the file is %s", kind)
	}

	encoding := unicode.UTF8
	if name := s.File.Encoding; name != "" {
		if encoding, err = htmlindex.Get(name); err != nil {
			return Refuse("unknown encoding %q: use a name such as utf-8, windows-1252, shift_jis or euc-kr", name)
		}
	}
	text := content
	switch {
	case begins(head, utf8BOM):
		n, _ := content.Discard(len(utf8BOM)) // already buffered
		s.File.BOM = int64(n)
	case encoding != unicode.UTF8 || begins(head, "\xff\xfe") || begins(head, "\xfe\xff"):
		s.transcoded = true
		text = bufio.NewReaderSize(transform.NewReader(&notUTF8{source: content, encoding: s.File.Encoding}, unicode.BOMOverride(encoding.NewDecoder())), bufferSize)
	}
	if head, err = peek(text); err != nil {
		return err
	}
	if isBinary(head) {
		return Refuse("the file is not text: it is binary, or UTF-16 without a byte order mark, which needs the Encoding option")
	}
	s.text, s.File.Plain = text, text == stored
	return nil
}

func (s *Stream) decompress(stored *bufio.Reader) (*bufio.Reader, error) {
	head, err := peek(stored)
	switch {
	case err != nil:
		return nil, err
	case begins(head, "\x1f\x8b"):
		r, err := gzip.NewReader(stored)
		if err != nil {
			return nil, err
		}
		return bufio.NewReaderSize(r, bufferSize), nil
	case begins(head, "\x28\xb5\x2f\xfd"):
		r, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		s.release = r.Close
		return bufio.NewReaderSize(r, bufferSize), nil
	}
	return stored, nil
}

func peek(r *bufio.Reader) ([]byte, error) {
	head, err := r.Peek(r.Size())
	if err == io.EOF {
		err = nil
	}
	return head, err
}

func begins(head []byte, prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }

// notUTF8 refuses a file that is in UTF-8 although another encoding was named.
// Most decoders accept any bytes, so they would not object themselves. The first
// lines that go beyond ASCII decide, wherever they are.
type notUTF8 struct {
	source   *bufio.Reader
	encoding string
	decided  bool
}

func (r *notUTF8) Read(p []byte) (int, error) {
	if r.decided {
		return r.source.Read(p)
	}
	ahead, err := r.source.Peek(min(len(p), r.source.Size()))
	if len(ahead) == 0 {
		return 0, err
	}
	ascii := slices.IndexFunc(ahead, func(c byte) bool { return c >= utf8.RuneSelf })
	switch {
	case err != nil && err != io.EOF: //nolint:errorlint // a wrapped EOF is a failure
		return 0, err
	case ascii < 0:
		return r.source.Read(p[:len(ahead)])
	case ascii > 0:
		return r.source.Read(p[:ascii])
	}
	ahead, err = peek(r.source)
	if err != nil {
		return 0, err
	}
	if len(ahead) == r.source.Size() { // its last character may be cut short
		last := len(ahead) - 1
		for last > len(ahead)-utf8.UTFMax && !utf8.RuneStart(ahead[last]) {
			last--
		}
		ahead = ahead[:last]
	}
	if utf8.Valid(ahead) {
		return 0, Refuse("the file is in UTF-8, and reading it as %s would garble it: leave out the Encoding option", r.encoding)
	}
	r.decided = true
	return r.source.Read(p)
}

// Garbled reports whether a piece of the stream came from bytes that are not
// in the file's encoding, which decoders replace with U+FFFD and no error.
func (s *Stream) Garbled(text string) bool {
	if s.transcoded {
		return strings.Contains(text, "\uFFFD")
	}
	return !utf8.ValidString(text)
}

// GarbledMessage says what to do about garbled text.
func (s *Stream) GarbledMessage() string {
	encoding := "UTF-8"
	if s.transcoded {
		encoding = "in the file's encoding"
	}
	return fmt.Sprintf("the text is not valid %s: save the file as UTF-8, or set the Encoding option to the one it has, such as windows-1252 or shift_jis", encoding)
}
