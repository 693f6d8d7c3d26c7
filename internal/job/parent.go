package job

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/codec"
)

// maxLine bounds what a chain of children, each of which starts the next, carries along.
const maxLine = 16

// An Ancestor is one generation of a job above another in a family. A restart begins the next generation.
type Ancestor struct {
	ID         string
	Generation int
}

func (a Ancestor) String() string { return a.ID + "." + strconv.Itoa(a.Generation) }

// Ancestors reads the job's Line.
func (m *Meta) Ancestors() []Ancestor {
	ancestors := make([]Ancestor, len(m.Line))
	for i, entry := range m.Line {
		id, digits, _ := strings.Cut(entry, ".")
		generation, _ := strconv.Atoi(digits) // a job that has left its family has only its own ID there
		ancestors[i] = Ancestor{id, generation}
	}
	return ancestors
}

// A Parent is what a job's children inherit. It never changes, so they share it.
type Parent struct {
	id, tenant                        string
	weight                            int
	above, line, tags, hidden, secret []string
	headers                           map[string]string
	secrets                           *Secrets
}

// NewParent reads a job once for all its children. Its kind may have more secret fields than when it was enqueued.
func NewParent(job *Record, kindSecret []string) *Parent {
	p := &Parent{
		id: job.ID, tenant: job.Tenant, weight: job.Weight, above: heldBy(job), tags: job.Tags,
		secret: Union(job.Secret, kindSecret), headers: job.Headers(),
	}
	p.line = append(slices.Clone(job.Line[max(len(job.Line)+1-maxLine, 0):]), Ancestor{job.ID, job.Generation}.String())
	p.secrets = NewSecrets(job.Args(), p.secret)
	if job.Tags != nil {
		p.hidden = Union(job.Hidden, slices.DeleteFunc(slices.Clone(job.Tags), func(tag string) bool { return p.secrets.Text(tag) == tag }))
	}
	return p
}

// heldBy returns the keys that a job and its ancestors hold. They are digests, since a descendant may outlast an erasure.
func heldBy(job *Record) []string {
	keys := slices.Clone(job.Above)
	if job.Gate != "" {
		keys = append(keys, job.Gate)
	}
	if job.Debounce != "" {
		keys = append(keys, job.Debounce)
	}
	for i, key := range keys {
		if strings.Contains(key, "\t") { // a gate's name, which is also what the first release stored
			keys[i] = Digest(key)
		}
	}
	return Union(keys)
}

// inherit comes after the check, since what a child inherits does not count toward its limits.
func (t *Template) inherit(parent *Parent, own map[string]string) {
	m := &t.meta
	m.Parent, m.Above, m.Line, m.Hidden = parent.id, parent.above, parent.line, parent.hidden
	m.Tags, m.Secret = Union(parent.tags, m.Tags), Union(parent.secret, m.Secret)
	if t.kind.TenantBy == "" {
		m.setTenant(parent.tenant, parent)
	}
	if headers := maps.Clone(parent.headers); headers != nil {
		maps.Copy(headers, own)
		t.headers = string(codec.EncodeOwn(headers))
	}
}
