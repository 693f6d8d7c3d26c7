package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/baton/baton/checkpoint"
)

// remedies has the error codes that no retry can mend.
var remedies = map[string]string{
	"AccessDenied":                 "allow what the manual lists for S3, under Stores",
	"KeyTooLongError":              "choose a shorter name",
	"XMinioInvalidObjectName":      "choose a name with at most 255 bytes between slashes",
	"XMinioInvalidResourceName":    "choose a name that has more than dots and spaces between slashes",
	"NoSuchBucket":                 "create the bucket, or correct its name",
	"InvalidBucketName":            "correct the bucket's name",
	"PermanentRedirect":            "set AWS_REGION to the bucket's region",
	"AuthorizationHeaderMalformed": "set AWS_REGION to the bucket's region",
	"InvalidObjectState":           "restore the object from its archive",
	"EntityTooLarge":               "write a smaller file",
	"NotImplemented":               "use a store that has conditional writes and multipart uploads",
}

// fail names the operation and the object, and makes err match the errors that [checkpoint.Bucket] promises.
// A 409 is left as it is: it reports a race, after which nothing may stand at the name yet.
func (b *Bucket) fail(op, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case missing(err):
		err = fmt.Errorf("%w (%w)", fs.ErrNotExist, err)
	case denied(err):
		err = fmt.Errorf("%w (%w)", fs.ErrPermission, err)
	}
	if remedy, lasting := remedies[code(err)]; lasting {
		err = fmt.Errorf("%w: %s: %w", checkpoint.ErrRefused, remedy, err)
	}
	return fmt.Errorf("%s %s: %w", op, b.url(name), err)
}

// changed translates the error of a request that names a version, or requires that there is none.
func changed(err error) error {
	if missing(err) || status(err) == http.StatusPreconditionFailed || code(err) == "PreconditionFailed" {
		return checkpoint.ErrChanged
	}
	return err
}

// missing reports that there is no such object. A bare 404 does not say so: it may be a gateway's, whose store is down.
func missing(err error) bool { return code(err) == "NoSuchKey" }

func denied(err error) bool {
	return status(err) == http.StatusUnauthorized || status(err) == http.StatusForbidden
}

func code(err error) string {
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok {
		return apiErr.ErrorCode()
	}
	return ""
}

func status(err error) int {
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return answer.HTTPStatusCode()
	}
	return 0
}
