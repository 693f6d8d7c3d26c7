package script

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// Format is the version of the stored layout.
const Format = 1

type openRequest struct {
	Partitions int
	Stamp      bool // if the partition is empty
}

type openReply struct {
	Format, Partitions Optional
	EscapesBraces      bool
}

var openScript = New[openRequest, openReply](Lua, "open.lua")

type mismatch struct{ error }

// isMismatch reports whether Redis holds data laid out in another way, so that retrying cannot help.
func isMismatch(err error) bool { return errors.As(err, &mismatch{}) }

// Open checks that Redis answers and holds data that this release can read. Every script does so for
// its partition on first use, so Open only brings the error forward. One healthy partition is enough.
func (k *Keyspace) Open(ctx context.Context) (err error) {
	for _, p := range k.partitions {
		err = p.Open(ctx)
		if err == nil || isMismatch(err) {
			break
		}
	}
	return k.explained(ctx, err)
}

// Open is [Keyspace.Open] for one partition.
func (p *Partition) Open(ctx context.Context) error {
	if p.opened.Load() {
		return nil
	}
	// Only the first partition has the same name whatever the count, so only it can tell that the count is
	// wrong. While it is down, the others serve only if they have been stamped before.
	first, count := p.keyspace.First(), len(p.keyspace.partitions)
	if p != first && !first.FailedLately() {
		if err := first.Open(ctx); isMismatch(err) {
			return err
		}
	}
	stored, err := openScript.call(ctx, p, &openRequest{count, p == first || first.opened.Load()}, (*Partition).send)
	switch {
	case err != nil:
		return err
	case stored.Format == "":
		if err := first.Open(ctx); err != nil {
			return fmt.Errorf("the number of partitions cannot be checked: %w", err)
		}
		return p.Open(ctx)
	case string(stored.Format) != strconv.Itoa(Format):
		return mismatch{fmt.Errorf("the jobs under %s are stored in format %s, and this release of Baton reads format %d: upgrade it, or use another prefix", p.base, stored.Format, Format)}
	case string(stored.Partitions) != strconv.Itoa(count):
		return mismatch{fmt.Errorf("the jobs under %s are spread over %s partitions, not %d: set Partitions to %[2]s", p.base, stored.Partitions, count)}
	}
	if p == first || !first.opened.Load() {
		p.keyspace.keepsBraces.Store(!stored.EscapesBraces)
	}
	p.opened.Store(true)
	return nil
}
