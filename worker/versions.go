package worker

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/job"
)

// Version declares that the kind's arguments changed shape or meaning, for the (n-1)th time. A kind with no
// such option is at version 1, and any other at its highest n.
//
// Before the handler runs, upgrade is given the arguments of a job of version n-1. It returns the kind's own
// type, or the type that the next Version takes. It runs on every resume, so it must always answer the same.
// A worker leaves jobs of a version above its own to others, at no cost in attempts.
//
// Once no job of the oldest version is left, its option can go. The highest must stay.
func Version[Old, New any](n int, upgrade func(Old) (New, error)) KindOption {
	return kindOption(func(d *definition) error {
		if n < 2 || n > job.MaxVersion || upgrade == nil {
			return fmt.Errorf("the option Version needs a number from 2 to %d, not %d, and a function", job.MaxVersion, n)
		}
		d.changes = append(d.changes, change{
			version: n, from: reflect.TypeFor[Old](), to: reflect.TypeFor[New](),
			prepare: func(retired []string) (job.Shape, upgrader, error) { return prepareUpgrade(upgrade, retired) },
		})
		return nil
	})
}

// Retired names fields that the arguments once had, and whose stored values may be dropped. Without it, a
// job that holds a value for which its handler's type has no place fails, and is retried. The names are
// those of JSON, dotted for a nested field, as in "lines.price".
func Retired(fields ...string) KindOption {
	return kindOption(func(d *definition) error {
		d.retired = append(d.retired, fields...)
		return nil
	})
}

// A change leads to a version from the one before.
type change struct {
	version  int
	from, to reflect.Type
	prepare  func(retired []string) (old job.Shape, _ upgrader, _ error)

	upgrade upgrader // set by Define
}

// An upgrader takes and returns arguments as JSON.
type upgrader func(args string) (string, error)

func prepareUpgrade[Old, New any](upgrade func(Old) (New, error), retired []string) (job.Shape, upgrader, error) {
	// The older type may still have a field that has been retired since.
	retired = slices.DeleteFunc(slices.Clone(retired), func(name string) bool {
		_, err := codec.NewArgs[Old](name)
		return err != nil
	})
	from, fromErr := codec.NewArgs[Old](retired...)
	to, toErr := codec.NewArgs[New]()
	if err := errors.Join(fromErr, toErr); err != nil {
		return job.Shape{}, nil, err
	}
	return shapeOf(from, retired), func(args string) (string, error) {
		var old Old
		if err := from.Decode(args, &old); err != nil {
			return "", err
		}
		upgraded, err := upgrade(old)
		if err != nil {
			return "", err
		}
		text, err := to.Encode(&upgraded)
		return string(text), err
	}, nil
}

// prepareVersions checks the changes, and describes each older version for those who enqueue by name.
func (d *definition) prepareVersions() error {
	slices.SortFunc(d.changes, func(a, b change) int { return a.version - b.version })
	shapes := map[int]job.Shape{}
	for i := range d.changes {
		c := &d.changes[i]
		switch {
		case i > 0 && c.version != d.changes[i-1].version+1:
			return fmt.Errorf("the option Version(%d) follows Version(%d): number them without gaps or repeats", c.version, d.changes[i-1].version)
		case c.to != d.argsType && !d.leadsOn(i):
			return fmt.Errorf("the function of Version(%d) returns %v: it must return %v, or what the next version's takes", c.version, c.to, d.argsType)
		}
		var err error
		shapes[c.version-1], c.upgrade, err = c.prepare(d.retired)
		if err != nil {
			return fmt.Errorf("the function of Version(%d): %w", c.version, err)
		}
		d.data.Version, d.data.Latest = c.version, c.version
	}
	d.older = nil
	for version := 1; version < d.data.Version; version++ {
		older := d.data // with today's rules
		older.Version, older.Shape = version, shapes[version]
		d.older = append(d.older, &older)
	}
	return nil
}

// leadsOn reports whether the next change takes what the ith returns.
func (d *definition) leadsOn(i int) bool {
	return i+1 < len(d.changes) && d.changes[i].to == d.changes[i+1].from
}

// upgraded returns arguments of some version in the kind's present shape.
func (d *definition) upgraded(args string, version int) (_ string, err error) {
	if version >= d.data.Version {
		return args, nil
	}
	first := slices.IndexFunc(d.changes, func(c change) bool { return c.version == version+1 })
	if first < 0 {
		return "", fmt.Errorf("they are of version %d, which the kind no longer upgrades: restore its Version(%d)", version, version+1)
	}
	for i := first; ; i++ {
		args, err = d.changes[i].upgrade(args)
		if err != nil {
			return "", fmt.Errorf("upgrading them from version %d: %w", d.changes[i].version-1, err)
		}
		if !d.leadsOn(i) {
			return args, nil
		}
	}
}

// kinds returns every version, oldest first.
func (d *definition) kinds() []*job.Kind { return append(slices.Clone(d.older), &d.data) }
