package iteration

import (
	"context"
	"reflect"

	"github.com/baton/baton/internal/sqlstore"
)

// A keysetCount is how many of a keyset's rows have been given, out of how many.
type keysetCount struct{ position, size int64 }

// countKeyset returns the count as of a key. It is not kept in the cursor, whose text makes the units'
// keys, and in which the first release refuses new fields. The loop's step has it anyway, unless the
// keyset is only a part of the loop's source.
func countKeyset(ctx context.Context, keyset *sqlstore.Keyset, after []sqlstore.KeyValue) (keysetCount, error) {
	s := scopeOf(ctx)
	if after != nil && s != nil && s.name == "" && s.cursor == reflect.TypeFor[KeysetCursor]() {
		if step := s.fingerprints.step; step.Size > 0 {
			return keysetCount{step.Position, step.Size}, nil
		}
	}
	size, err := keyset.Count(ctx, nil)
	if err != nil || after == nil {
		return keysetCount{size: size}, err
	}
	left, err := keyset.Count(ctx, after)
	return keysetCount{max(size-left, 0), size}, err
}

// advance counts a row. Since rows may come and go, the position reaches the size at the last one and only then.
func (c *keysetCount) advance(last bool) {
	c.position++
	c.size = max(c.size, c.position+1)
	if last {
		c.size = c.position
	}
}
