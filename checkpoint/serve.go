package checkpoint

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"sync"

	"github.com/baton/baton/internal/download"
)

// Serve answers r with the object at name, as a download that the browser
// saves as saveAs, which may be in any script. Ranges and conditional requests
// work, so a broken download can carry on. The caller checks who is asking.
//
// A missing object is answered with 404 and a failing store with 502. The
// cause is returned, for the log, and not shown to the client.
func Serve(w http.ResponseWriter, r *http.Request, bucket Bucket, name, saveAs string) error {
	obj, err := bucket.Stat(r.Context(), name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) {
		http.NotFound(w, r)
		return err
	}
	if err != nil {
		http.Error(w, "the file store is not available", http.StatusBadGateway)
		return err
	}
	download.Begin(w, saveAs)
	w.Header().Set("ETag", strconv.Quote(obj.Version))
	content := &seeker{ctx: r.Context(), bucket: bucket, obj: obj}
	http.ServeContent(w, r, "", obj.Modified, content)
	return content.finish()
}

// seeker turns each seek into a ranged read, made when bytes are first needed.
type seeker struct {
	ctx    context.Context
	bucket Bucket
	obj    Object

	mu     sync.Mutex // ServeContent reads several ranges on a goroutine that it does not wait for
	offset int64
	body   io.ReadCloser
	err    error
}

func (s *seeker) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.body == nil && s.err == nil {
		s.body, s.err = s.bucket.Read(s.ctx, s.obj, s.offset)
	}
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.body.Read(p)
	s.offset += int64(n)
	if err != io.EOF {
		s.err = err
	}
	return n, err
}

func (s *seeker) Seek(offset int64, whence int) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeBody()
	switch whence {
	case io.SeekCurrent:
		offset += s.offset
	case io.SeekEnd:
		offset += s.obj.Size
	}
	s.offset = offset
	return offset, nil
}

// finish refuses further reads and returns the error of an earlier one.
func (s *seeker) finish() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeBody()
	err := s.err
	s.err = fs.ErrClosed
	return err
}

func (s *seeker) closeBody() {
	if s.body != nil {
		s.body.Close()
		s.body = nil
	}
}
