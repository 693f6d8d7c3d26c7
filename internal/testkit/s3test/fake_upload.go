package s3test

import (
	"crypto/md5"
	"crypto/rand"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	minPart  = 5 << 20
	maxParts = 10_000
)

type upload struct {
	Key       string
	ID        string `xml:"UploadId"`
	Initiated time.Time

	header http.Header
	parts  map[int]part
}

type part struct {
	PartNumber int
	ETag       string
	data       []byte
}

type partList struct{ Part []part }

func badRequest(code string) Refusal { return Refusal{http.StatusBadRequest, code} }

func (f *Fake) routeUpload(r request, etag string) http.Handler {
	u := f.uploads[r.get("uploadId")]
	switch {
	case r.key == "":
		var list struct{ Upload []*upload }
		for _, u := range f.uploads {
			if strings.HasPrefix(u.Key, r.get("prefix")) {
				list.Upload = append(list.Upload, u)
			}
		}
		return answer{body: list}
	case r.has("uploads"):
		u = &upload{r.key, rand.Text(), time.Now().UTC(), r.Header, map[int]part{}}
		f.uploads[u.ID] = u
		return answer{body: u}
	case u == nil || u.Key != r.key:
		return Refusal{http.StatusNotFound, "NoSuchUpload"}
	case r.Method == http.MethodPut:
		return f.putPart(r, u, etag)
	case r.Method == http.MethodPost:
		return f.complete(r, u)
	case r.Method == http.MethodDelete:
		delete(f.uploads, u.ID)
		return answer{}
	}
	var list partList
	for _, p := range u.parts {
		list.Part = append(list.Part, p)
	}
	return answer{body: list}
}

func (f *Fake) putPart(r request, u *upload, etag string) http.Handler {
	number, _ := strconv.Atoi(r.get("partNumber"))
	if number < 1 || number > maxParts {
		return badRequest("InvalidArgument")
	}
	source, _ := url.QueryUnescape(r.Header.Get("X-Amz-Copy-Source"))
	if source == "" {
		u.parts[number] = part{number, etag, r.body}
		return answer{etag: etag}
	}
	from := f.current(strings.TrimPrefix(source, f.bucket+"/"))
	if from == nil {
		return noSuchKey
	}
	if want := r.Header.Get("X-Amz-Copy-Source-If-Match"); want != "" && want != from.ETag {
		return preconditionFailed
	}
	first, last := 0, from.Size-1
	if byteRange := r.Header.Get("X-Amz-Copy-Source-Range"); byteRange != "" {
		if _, err := fmt.Sscanf(byteRange, "bytes=%d-%d", &first, &last); err != nil || last >= from.Size || from.Size <= minPart {
			return badRequest("InvalidRequest")
		}
	}
	u.parts[number] = part{number, fmt.Sprintf(`"%x"`, md5.Sum(fmt.Append(nil, from.ETag, first, last))), from.data[first : last+1]}
	return answer{body: u.parts[number]}
}

func (f *Fake) complete(r request, u *upload) http.Handler {
	var asked partList
	if xml.Unmarshal(r.body, &asked) != nil || len(asked.Part) == 0 {
		return badRequest("MalformedXML")
	}
	var pieces [][]byte
	etags := md5.New()
	for i, named := range asked.Part {
		p, isLast := u.parts[named.PartNumber], i == len(asked.Part)-1
		pieces = append(pieces, p.data)
		switch {
		case i > 0 && named.PartNumber <= asked.Part[i-1].PartNumber:
			return badRequest("InvalidPartOrder")
		case p.ETag == "" || p.ETag != named.ETag:
			return badRequest("InvalidPart")
		case !isLast && len(p.data) < minPart:
			return badRequest("EntityTooSmall")
		case f.EqualParts && (len(p.data) > len(pieces[0]) || !isLast && len(p.data) < len(pieces[0])):
			return badRequest("InvalidPart")
		}
		fmt.Fprint(etags, p.ETag)
	}
	v := &version{Key: u.Key, ETag: fmt.Sprintf(`"%x-%d"`, etags.Sum(nil), len(pieces)), header: u.header, data: slices.Concat(pieces...)}
	result := f.put(r, v, answer{body: part{ETag: v.ETag}})
	if f.current(u.Key) == v {
		delete(f.uploads, u.ID)
	}
	return result
}
