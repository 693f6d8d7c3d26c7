package checkpoint

import (
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"unicode"
)

var (
	// ErrNoUpload reports a request that is no form with a file in it.
	ErrNoUpload = errors.New("the request has no file: post one as multipart/form-data")

	// ErrTooLarge reports an upload that is past its limit.
	ErrTooLarge = errors.New("the file is too large")
)

const (
	maxFormBytes = 64 << 10 // besides the file
	maxFileName  = 200      // characters
)

// Receive stores the first file of a posted form at name, where no object may
// stand yet. The file streams to the store, whole or not at all, and may have
// up to limit bytes. The form's other fields are passed over. The caller checks
// who is asking, chooses a name that the sender has no say in, and answers r.
//
// It returns what the sender calls the file, for showing: its last 200
// characters at most, with no folders and nothing that controls how text is shown.
func Receive(w http.ResponseWriter, r *http.Request, bucket Bucket, name string, limit int64) (fileName string, err error) {
	tooLarge := fmt.Errorf("%w: it may have %d bytes", ErrTooLarge, limit)
	whole := max(limit, limit+maxFormBytes) // the sum may overflow
	if r.ContentLength > whole {
		return "", tooLarge
	}
	r.Body = http.MaxBytesReader(w, r.Body, whole)
	file, err := firstFile(r)
	if err == nil {
		_, err = bucket.Write(r.Context(), name, http.MaxBytesReader(w, file, limit), WriteOptions{IfVersion: Absent})
	}
	if _, past := errors.AsType[*http.MaxBytesError](err); past {
		return "", tooLarge
	}
	if err != nil {
		return "", err
	}
	return shownName(file.FileName()), nil
}

func firstFile(r *http.Request) (*multipart.Part, error) {
	form, err := r.MultipartReader()
	for err == nil {
		var part *multipart.Part
		part, err = form.NextPart()
		if err == nil && part.FileName() != "" {
			return part, nil
		}
	}
	return nil, fmt.Errorf("%w (%w)", ErrNoUpload, err)
}

func shownName(sent string) string {
	var kept []rune
	for _, c := range sent[strings.LastIndexAny(sent, `/\`)+1:] {
		if !unicode.In(c, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			kept = append(kept, c)
		}
	}
	return string(kept[max(len(kept)-maxFileName, 0):])
}
