package store

import (
	"maps"
	"slices"
	"strconv"
)

// maxLine bounds what a chain of children, each of which starts the next, carries along.
const maxLine = 16

// A Parent is what a job's children inherit. It never changes, so they share it.
type Parent struct {
	id                                string
	above, line, tags, hidden, secret []string
	headers                           map[string]string
}

// NewParent reads a job once for all its children. Its kind may have more secret fields than when it was enqueued.
func NewParent(job *Record, kindSecret []string) *Parent {
	p := &Parent{id: job.ID, above: job.Above, tags: job.Tags, secret: union(job.Secret, kindSecret), headers: job.Headers()}
	if job.Gate != "" {
		p.above = union(p.above, []string{job.Gate})
	}
	p.line = append(slices.Clone(job.Line[max(len(job.Line)+1-maxLine, 0):]), job.ID+"."+strconv.Itoa(job.Generation))
	if job.Tags != nil {
		secrets := NewSecrets(job.Args(), p.secret)
		p.hidden = union(job.Hidden, slices.DeleteFunc(slices.Clone(job.Tags), func(tag string) bool { return secrets.Text(tag) == tag }))
	}
	return p
}

// inherit comes after the check, since what a child inherits does not count toward its limits.
func (t *Template) inherit(parent *Parent, own map[string]string) {
	m := &t.meta
	m.Parent, m.Above, m.Line, m.Hidden = parent.id, parent.above, parent.line, parent.hidden
	m.Tags, m.Secret = union(parent.tags, m.Tags), union(parent.secret, m.Secret)
	if headers := maps.Clone(parent.headers); headers != nil {
		maps.Copy(headers, own)
		t.headers = string(encode(headers))
	}
}
