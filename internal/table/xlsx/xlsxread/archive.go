package xlsxread

import (
	"archive/zip"
	"errors"
	"io"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/input"
)

const (
	maxListSize = 4 << 20 // of the zip's directory, and of a part that lists relationships
	copySheet   = "copy the sheet to a new workbook"
)

// A sizeLimit is the most that a part may unpack to, and what to do about more.
type sizeLimit struct {
	bytes  int64
	remedy string
}

var (
	listLimit  = sizeLimit{maxListSize, copySheet}
	indexLimit = sizeLimit{64 << 20, copySheet} // of the parts that list the sheets and the styles
)

func (l sizeLimit) refuse(what string) error {
	return input.Refuse("the workbook is too large: %s unpacks to more than %d bytes: %s", input.Excerpt(what), l.bytes, l.remedy)
}

// An archive is the zip that holds a workbook's parts.
type archive struct {
	stored *storedFile
	parts  map[string]*zip.File // by partKey; nil if two have that name
}

func openArchive(stored *storedFile) (*archive, error) {
	a := &archive{stored: stored, parts: map[string]*zip.File{}}
	// The zip package keeps the whole directory in memory, however long it is.
	directory := &meteredReader{ReaderAt: stored, limit: maxListSize}
	files, err := zip.NewReader(directory, stored.object.Size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no name is used as a path
		return nil, a.explain("its zip directory", err)
	}
	directory.limit = 0
	files.RegisterDecompressor(zip.Deflate, inflate)
	for _, file := range files.File {
		key := partKey(file.Name)
		if _, taken := a.parts[key]; taken {
			file = nil
		}
		a.parts[key] = file
	}
	return a, nil
}

// inflaters are kept for the next part, since each takes more memory than a small workbook.
var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

type inflater struct{ io.ReadCloser }

func inflate(r io.Reader) io.ReadCloser {
	f := inflaters.Get().(io.ReadCloser)
	_ = f.(flate.Resetter).Reset(r, nil) // cannot fail
	return &inflater{f}
}

func (f *inflater) Close() error {
	if f.ReadCloser != nil {
		inflaters.Put(f.ReadCloser)
		f.ReadCloser = nil
	}
	return nil
}

// A meteredReader fails once it has read more than its limit, unless that is 0.
type meteredReader struct {
	io.ReaderAt
	read, limit int
}

func (r *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	r.read += len(p)
	if r.limit > 0 && r.read > r.limit {
		return 0, input.Refuse("the zip's list of files is longer than %d MiB: %s", r.limit>>20, copySheet)
	}
	return r.ReaderAt.ReadAt(p, offset)
}

// partKey evens out the ways in which programs spell the name of one part.
func partKey(name string) string {
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	return path.Clean("/" + strings.ToLower(strings.ReplaceAll(name, `\`, "/")))[1:]
}

func (a *archive) has(name string) bool {
	_, ok := a.parts[name]
	return ok
}

// find returns a part that unpacks within a limit. The size that it
// declares can be trusted, since the zip package fails as soon as it is passed.
func (a *archive) find(name string, limit sizeLimit) (*zip.File, error) {
	const encrypted = 0x1
	file := a.parts[name]
	switch {
	case file == nil:
		return nil, a.explain(name, errors.New("it is missing, or there twice"))
	case file.Flags&encrypted != 0:
		return nil, refuseKind(encryptedKind)
	case file.UncompressedSize64 > uint64(limit.bytes):
		return nil, limit.refuse(name)
	}
	return file, nil
}

// scan calls visit on each child of a part's outermost element.
func (a *archive) scan(name string, limit sizeLimit, visit func(*scanner)) error {
	file, err := a.find(name, limit)
	if err != nil {
		return err
	}
	body, err := file.Open()
	if err != nil {
		return a.explain(name, err)
	}
	defer body.Close()
	s := newScanner(a.cancellable(body), int64(file.UncompressedSize64))
	if s.root() {
		for s.child() {
			visit(s)
		}
	}
	s.finish()
	return a.explain(name, s.err)
}

// cancellable checks the context at every read. Checking when a block is fetched is not enough, since
// one block can unpack to 500 MB.
func (a *archive) cancellable(r io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := a.stored.ctx.Err(); err != nil {
			return 0, err
		}
		return r.Read(p)
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// explain tells a failing store, which is worth a retry, from a damaged file.
func (a *archive) explain(where string, err error) error {
	switch {
	case err == nil || input.Refused(err):
		return err
	case errors.Is(a.stored.err, checkpoint.ErrChanged):
		return input.Refuse("the workbook was replaced while it was being read (%w): import it as a new job", checkpoint.ErrChanged)
	case a.stored.err != nil:
		return a.stored.err
	case a.stored.ctx.Err() != nil:
		return a.stored.ctx.Err()
	}
	// The cause is not wrapped, so that no caller takes it for the end of the rows.
	return input.Refuse("the workbook is damaged or cut short (%s: %s): save and upload it again", input.Excerpt(where), err.Error())
}

// A relationship leads from one part to another.
type relationship struct {
	id   string
	kind string // the end of its type, which is the same in strict and transitional files
	part string
}

// relationships lists those of a part, or of the whole archive for "".
func (a *archive) relationships(of string) (list []relationship, err error) {
	dir, base := path.Split(of)
	err = a.scan(dir+"_rels/"+base+".rels", listLimit, func(s *scanner) {
		target := string(s.attr("Target"))
		if !strings.HasPrefix(target, "/") && !strings.HasPrefix(target, `\`) {
			target = dir + target
		}
		if id := s.attr("Id"); len(id) > 0 {
			list = append(list, relationship{string(id), path.Base(string(s.attr("Type"))), partKey(target)})
		}
		s.skip()
	})
	return list, err
}

// partOfKind returns the first part that is related in that way, or "".
func partOfKind(list []relationship, kind string) string {
	for _, r := range list {
		if r.kind == kind {
			return r.part
		}
	}
	return ""
}
