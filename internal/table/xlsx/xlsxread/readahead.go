package xlsxread

import (
	"io"
	"sync"
)

const (
	chunkSize = 256 << 10
	maxChunks = 3
)

// A readAhead fetches and unpacks on a goroutine of its own, while the chunk
// before is being scanned.
type readAhead struct {
	full    chan chunk
	free    chan []byte
	current chunk
	unread  []byte
	given   int64
	close   func() // waits for the goroutine; may be called again
}

type chunk struct {
	data []byte
	err  error // follows the data
}

func startReadAhead(body io.ReadCloser, size int) *readAhead {
	r := &readAhead{full: make(chan chunk, maxChunks), free: make(chan []byte, maxChunks)}
	for range maxChunks {
		r.free <- nil
	}
	stop := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { r.fetch(body, size, stop) })
	r.close = sync.OnceFunc(func() {
		close(stop)
		running.Wait()
		body.Close()
	})
	return r
}

func (r *readAhead) fetch(body io.Reader, size int, stop <-chan struct{}) {
	for c := (chunk{}); c.err == nil; {
		select {
		case c.data = <-r.free:
		case <-stop:
			return
		}
		if c.data == nil {
			c.data = make([]byte, size)
		}
		filled := 0
		for filled < size && c.err == nil {
			var n int
			n, c.err = body.Read(c.data[filled:])
			filled += n
		}
		c.data = c.data[:filled]
		r.full <- c
	}
}

func (r *readAhead) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.current.err != nil {
			return 0, r.current.err
		}
		if r.current.data != nil {
			r.free <- r.current.data
		}
		r.current = <-r.full
		r.unread = r.current.data
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	r.given += int64(n)
	return n, nil
}
