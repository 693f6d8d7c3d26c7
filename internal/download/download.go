// Package download answers a browser with a file to save.
package download

import (
	"mime"
	"net/http"
	"time"
)

// Begin sets the headers of a private file that the browser saves under a name, and never shows as a page.
func Begin(w http.ResponseWriter, saveAs string) {
	h := w.Header()
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": saveAs}))
	h.Set("Content-Type", "application/octet-stream")
	h.Set("X-Content-Type-Options", "nosniff")
	if h.Get("Cache-Control") == "" {
		h.Set("Cache-Control", "private, no-cache")
	}
}

// BreakOff keeps an answer of unknown length from ending well, so that the browser reports a failed download.
// Behind a writer that does not let it set a deadline, it has to abort the handler.
func BreakOff(w http.ResponseWriter) {
	err := http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0))
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}
