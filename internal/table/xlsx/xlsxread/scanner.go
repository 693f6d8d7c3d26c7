package xlsxread

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/baton/baton/internal/table/input"
)

const (
	scanBuffer = 64 << 10
	maxToken   = 4 << 20 // a tag, a comment, or the text between two tags
	maxDepth   = 64
	maxName    = 256
	maxAttrs   = 1024
)

// A scanner walks the elements of an XML document without allocating, which
// encoding/xml cannot do. It ignores namespaces and refuses DTDs.
//
// After child has entered an element, the caller leaves it with skip, with
// appendText, or by calling child until that returns false. The first error
// stays in err, and ends every walk.
type scanner struct {
	r   io.Reader
	buf []byte
	pos int
	eof bool
	err error

	// The start tag that child read last, as positions in buf.
	local span
	attrs []attribute
	empty bool // it ended in "/>", and has not been left yet

	open   []byte // the names of the open elements, end to end
	starts []int  // where each begins in open
}

type span struct{ from, to int }

type attribute struct {
	name, value span
	plain       bool // the value needs no unescaping
}

var errCutShort = errors.New("the XML is cut short")

func newScanner(r io.Reader, size int64) *scanner {
	return &scanner{r: r, buf: make([]byte, 0, input.BufferSize(size, scanBuffer))}
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *scanner) failf(format string, args ...any) { s.fail(fmt.Errorf(format, args...)) }

// root enters the document's outermost element.
func (s *scanner) root() bool {
	s.fill()
	declared := declaredEncoding.FindSubmatch(s.buf)
	switch {
	case bytes.HasPrefix(s.buf, []byte("\xff\xfe")), bytes.HasPrefix(s.buf, []byte("\xfe\xff")):
		s.failf("the XML is in UTF-16, not UTF-8")
	case declared != nil && !bytes.EqualFold(declared[1], []byte("utf-8")):
		s.failf("the XML is in %.40s, not UTF-8", declared[1])
	}
	return s.child()
}

var declaredEncoding = regexp.MustCompile(`^\x{FEFF}?\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)

// finish reads what follows the outermost element, so that the reader gets to
// check its checksum.
func (s *scanner) finish() {
	for s.err == nil {
		s.pos = s.skipSpace(s.pos)
		switch {
		case s.pos == len(s.buf) && s.eof:
			return
		case s.pos+1 >= len(s.buf):
			s.fill()
		case s.buf[s.pos] == '<' && (s.buf[s.pos+1] == '!' || s.buf[s.pos+1] == '?'):
			s.markup()
		default:
			s.failf("the XML goes on after its end")
		}
	}
}

// child enters the next child of the current element. If there is none, it
// leaves the current element and returns false.
func (s *scanner) child() bool {
	if s.empty {
		s.empty = false
		return false
	}
	for s.err == nil {
		if s.pos+1 >= len(s.buf) || s.buf[s.pos] != '<' {
			s.characters()
			continue
		}
		switch s.buf[s.pos+1] {
		case '/':
			s.endTag()
			return false
		case '!', '?':
			s.markup()
		default:
			if s.startTag() {
				return true
			}
			s.fill()
		}
	}
	return false
}

// skip leaves the current element.
func (s *scanner) skip() {
	for s.child() {
		s.skip()
	}
}

// skipUnchecked is skip without a look at the tags inside. It is for an element
// that never holds another of its name.
func (s *scanner) skipUnchecked() {
	if s.empty || s.err != nil {
		s.skip()
		return
	}
	name, rest := s.open[s.starts[len(s.starts)-1]:], s.buf[s.pos:]
	at := bytes.Index(rest, name)
	isEndTag := at >= 2 && rest[at-2] == '<' && rest[at-1] == '/'
	// A comment, CDATA section or instruction could hold a false end tag.
	if isEndTag && bytes.IndexByte(rest[:at], '!') < 0 && bytes.IndexByte(rest[:at], '?') < 0 &&
		bytes.HasPrefix(rest[at+len(name):], []byte(">")) {
		s.pos += at - 2
	}
	s.skip()
}

// appendText appends the text of the current element, and leaves it.
func (s *scanner) appendText(dst []byte) []byte {
	if s.empty {
		s.empty = false
		return dst
	}
	for limit := len(dst) + maxToken; s.err == nil; {
		dst = s.appendUnescaped(dst, s.characters())
		switch {
		case s.err != nil:
		case len(dst) > limit:
			s.fail(errLongToken)
		case s.buf[s.pos+1] == '/':
			s.endTag()
			return dst
		case s.buf[s.pos+1] == '!' || s.buf[s.pos+1] == '?':
			dst = appendLines(dst, s.markup())
		default:
			s.failf("an element stands where only text may")
		}
	}
	return dst
}

// name returns the name of the element just entered, without its prefix.
func (s *scanner) name() []byte { return s.buf[s.local.from:s.local.to] }

func (s *scanner) is(name string) bool { return string(s.name()) == name }

// attr returns an attribute of the element just entered, or nil.
func (s *scanner) attr(name string) []byte {
	for i := range s.attrs {
		if a := &s.attrs[i]; string(s.buf[a.name.from:a.name.to]) == name {
			return s.value(a)
		}
	}
	return nil
}

// prefixedAttr is attr for a name that has some prefix in front.
func (s *scanner) prefixedAttr(name string) []byte {
	for i := range s.attrs {
		if a := &s.attrs[i]; bytes.HasSuffix(s.buf[a.name.from:a.name.to], []byte(":"+name)) {
			return s.value(a)
		}
	}
	return nil
}

func (s *scanner) value(a *attribute) []byte {
	raw := s.buf[a.value.from:a.value.to]
	if a.plain {
		return raw
	}
	return s.appendUnescaped(nil, raw)
}

var errLongToken = fmt.Errorf("a tag or a piece of text is longer than %d MiB", maxToken>>20)

// fill reads more, since what begins at pos is not all in the buffer.
func (s *scanner) fill() {
	kept := s.buf[s.pos:]
	switch {
	case s.err != nil:
		return
	case s.eof:
		s.fail(errCutShort)
		return
	case len(kept) >= maxToken:
		s.fail(errLongToken)
		return
	case len(kept) == cap(s.buf):
		s.buf = make([]byte, 0, 2*len(kept))
	}
	s.buf, s.pos = append(s.buf[:0], kept...), 0
	for len(s.buf) < cap(s.buf) && !s.eof && s.err == nil {
		n, err := s.r.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf = s.buf[:len(s.buf)+n]
		s.eof = err == io.EOF
		if !s.eof {
			s.err = err
		}
	}
}
