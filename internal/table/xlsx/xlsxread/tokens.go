package xlsxread

import "bytes"

var (
	isSpace  = [256]bool{' ': true, '\t': true, '\r': true, '\n': true}
	endsName = [256]bool{
		' ': true, '\t': true, '\r': true, '\n': true,
		'/': true, '>': true, '=': true, '<': true, '"': true, '\'': true,
	}
)

func (s *scanner) skipSpace(i int) int {
	for i < len(s.buf) && isSpace[s.buf[i]] {
		i++
	}
	return i
}

// characters returns the text up to the next tag. It leaves at least two bytes of that tag in the
// buffer.
func (s *scanner) characters() []byte {
	for s.err == nil {
		rest := s.buf[s.pos:]
		if n := bytes.IndexByte(rest, '<'); n >= 0 && n+1 < len(rest) {
			s.pos += n
			return rest[:n]
		}
		s.fill()
	}
	return nil
}

// startTag reads a start tag, unless it is malformed or not all in the buffer.
func (s *scanner) startTag() bool {
	buf := s.buf
	from := s.pos + 1
	i, local := from, from
	for ; i < len(buf) && !endsName[buf[i]]; i++ {
		if buf[i] == ':' {
			local = i + 1
		}
	}
	name := buf[from:i]
	s.local, s.attrs = span{local, i}, s.attrs[:0]
	for {
		i = s.skipSpace(i)
		switch {
		case i == len(buf), buf[i] == '/' && i+1 == len(buf):
			return false
		case len(name) == 0 || len(name) > maxName || len(s.attrs) > maxAttrs:
			return s.malformed()
		case buf[i] == '>':
			s.pos = i + 1
			return s.push(name)
		case buf[i] == '/' && buf[i+1] == '>':
			s.pos, s.empty = i+2, true
			return true
		}
		i = s.attribute(i)
	}
}

// attribute reads the attribute at i and returns where it ends. That is the end
// of the buffer if it is malformed or not all there.
func (s *scanner) attribute(i int) int {
	buf, from := s.buf, i
	for i < len(buf) && !endsName[buf[i]] {
		i++
	}
	name := span{from, i}
	equals := s.skipSpace(i)
	if equals == len(buf) {
		return len(buf)
	}
	opening := s.skipSpace(equals + 1)
	if opening == len(buf) {
		return len(buf)
	}
	quote := buf[opening]
	if i == from || buf[equals] != '=' || quote != '"' && quote != '\'' {
		s.malformed()
		return len(buf)
	}
	plain := true
	for i = opening + 1; i < len(buf); i++ {
		switch buf[i] {
		case quote:
			s.attrs = append(s.attrs, attribute{name, span{opening + 1, i}, plain})
			return i + 1
		case '&', '\r':
			plain = false
		case '<':
			s.malformed()
			return len(buf)
		}
	}
	return i
}

func (s *scanner) push(name []byte) bool {
	if len(s.starts) == maxDepth {
		s.failf("elements are nested more than %d deep", maxDepth)
		return false
	}
	s.starts = append(s.starts, len(s.open))
	if len(name) == 1 { // as most are; this saves a call
		s.open = append(s.open, name[0])
	} else {
		s.open = append(s.open, name...)
	}
	return true
}

// endTag reads the end tag of the current element.
func (s *scanner) endTag() {
	depth := len(s.starts) - 1
	if depth < 0 {
		s.malformed()
		return
	}
	name := s.open[s.starts[depth]:]
	for s.err == nil {
		from := s.pos + len("</")
		end := s.skipSpace(from + len(name))
		if end >= len(s.buf) {
			s.fill()
			continue
		}
		matches := s.buf[end] == '>'
		for i, c := range name {
			matches = matches && s.buf[from+i] == c
		}
		if !matches {
			s.failf("<%s> is not closed", name)
		}
		s.pos, s.open, s.starts = end+1, s.open[:s.starts[depth]], s.starts[:depth]
		return
	}
}

// markup reads a comment, an instruction or a CDATA section, and returns the
// text of the last.
func (s *scanner) markup() []byte {
	const cdata = "<![CDATA["
	for s.err == nil {
		rest := s.buf[s.pos:]
		var opening, closing string
		switch {
		case rest[1] == '?':
			opening, closing = "<?", "?>"
		case bytes.HasPrefix(rest, []byte("<!--")):
			opening, closing = "<!--", "-->"
		case bytes.HasPrefix(rest, []byte(cdata)):
			opening, closing = cdata, "]]>"
		case len(rest) >= len(cdata):
			s.failf("the XML has a DTD, which a workbook may not")
		}
		inside, _, closed := bytes.Cut(rest[len(opening):], []byte(closing))
		if opening == "" || !closed {
			s.fill()
			continue
		}
		s.pos += len(opening) + len(inside) + len(closing)
		if opening == cdata {
			return inside
		}
		break
	}
	return nil
}

func (s *scanner) malformed() bool {
	s.failf("a tag is malformed at %.30q", s.buf[s.pos:min(s.pos+120, len(s.buf))])
	return false
}
