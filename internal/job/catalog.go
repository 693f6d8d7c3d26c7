package job

import "slices"

// A Catalog is the published kinds, by name, each at its latest version.
type Catalog struct {
	Kinds  map[string]*Kind
	secret map[string][]string
}

// NewCatalog takes every published version of every kind.
func NewCatalog(kinds []*Kind) Catalog {
	c := Catalog{map[string]*Kind{}, map[string][]string{}}
	slices.SortFunc(kinds, func(a, b *Kind) int { return a.Version - b.Version })
	for _, k := range kinds {
		if older := c.Kinds[k.Kind]; older == nil || older.Version == 1 && k.Version == older.Latest {
			c.Kinds[k.Kind] = k
		}
		c.secret[k.Kind] = append(c.secret[k.Kind], k.Secret...)
		if k.Finally != nil {
			finaliser, _ := SplitKind(k.Finally.Kind)
			c.secret[finaliser] = append(c.secret[finaliser], k.Secret...)
		}
	}
	return c
}

// SecretFields returns those that were secret when a job was enqueued, and those that are now.
func (c Catalog) SecretFields(job *Meta) []string {
	return slices.Concat(job.Secret, c.secret[job.Kind])
}

// Secrets returns those of a job that was read whole.
func (c Catalog) Secrets(job *Record) *Secrets {
	return NewSecrets(job.Args(), c.SecretFields(job.Meta))
}
