package gcs

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/baton/baton/checkpoint"
)

// fail names the operation and the object, and makes err match the errors
// that [checkpoint.Bucket] promises.
func (b *Bucket) fail(op, name string, err error) error {
	switch code := statusOf(err); {
	case lacksBucket(err), code == http.StatusNotFound && op == "write":
		err = fmt.Errorf("%w: there is no bucket %s: create it, or mend the URL", checkpoint.ErrRefused, b.handle.BucketName())
	case code == http.StatusNotFound:
		err = fmt.Errorf("%w (%w)", fs.ErrNotExist, err)
	case code == http.StatusPreconditionFailed:
		err = checkpoint.ErrChanged
	case code == http.StatusUnauthorized: // a token may have lapsed on the way
		err = fmt.Errorf("%w (%w)", fs.ErrPermission, err)
	case code == http.StatusForbidden && mentions(err, "retentionpolicy", "retention policy", " hold"):
		err = fmt.Errorf("%w: %w: the object is under a retention policy or a hold: use another name or bucket (%w)", checkpoint.ErrRefused, fs.ErrPermission, err)
	case code == http.StatusForbidden && !mentions(err, "ratelimitexceeded", "quotaexceeded"):
		err = fmt.Errorf("%w: %w: grant roles/storage.objectUser on the bucket (%w)", checkpoint.ErrRefused, fs.ErrPermission, err)
	case code == http.StatusBadRequest && !mentions(err, "crc32c"): // which is for bytes damaged on the way
		err = fmt.Errorf("%w (%w)", checkpoint.ErrRefused, err)
	}
	return fmt.Errorf("%s %s: %w", op, b.url(name), err)
}

// lacksBucket goes by the message as well, since the client takes every 404 about an object to be for that object.
func lacksBucket(err error) bool {
	return errors.Is(err, storage.ErrBucketNotExist) || statusOf(err) == http.StatusNotFound && mentions(err, "bucket does not exist")
}

// lacksObject reports whether the bucket is there, and the object or its version is not.
func lacksObject(err error) bool { return statusOf(err) == http.StatusNotFound && !lacksBucket(err) }

func mentions(err error, words ...string) bool {
	message := strings.ToLower(err.Error())
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(message, word) })
}

var grpcStatuses = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.NotFound:           http.StatusNotFound,
	codes.FailedPrecondition: http.StatusPreconditionFailed,
	codes.OutOfRange:         http.StatusRequestedRangeNotSatisfiable,
}

// statusOf returns the HTTP status that err stands for, whichever API it came by, or zero.
func statusOf(err error) int {
	if errors.Is(err, storage.ErrObjectNotExist) || errors.Is(err, storage.ErrBucketNotExist) {
		return http.StatusNotFound
	}
	if apiErr, ok := errors.AsType[*googleapi.Error](err); ok {
		return apiErr.Code
	}
	return grpcStatuses[status.Code(err)]
}
