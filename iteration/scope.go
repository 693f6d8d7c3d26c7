package iteration

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"sync"

	"github.com/baton/baton/worker"
)

// A scope is how a source reaches what its loop keeps beside the cursor. A loop's source has one, and
// [Nested] gives one to its parents and to the children of each.
type scope struct {
	provenance   *provenance
	fingerprints *fingerprints
	keys         keySet
	firsts       *firsts
	name         string
	cursor       reflect.Type // of the source that the scope was made for
	resumed      bool         // that source was given a cursor

	mu    sync.Mutex
	ended []*entry // of lists that have been read to their end
}

type scopeKey struct{}

// scopeIn returns the scope of a scan, which is empty outside a loop.
func scopeIn(ctx context.Context) *scope {
	if s, ok := ctx.Value(scopeKey{}).(*scope); ok {
		return s
	}
	return new(scope)
}

// scopeOf returns the scope in which a list keeps its fingerprints and keys, or nil if it is to keep none.
func scopeOf(ctx context.Context) *scope {
	if s := scopeIn(ctx); s.fingerprints != nil {
		return s
	}
	return nil
}

// fromStart returns the context for a source that is read from its start in every run, and so keeps nothing
// for a resume.
func fromStart(ctx context.Context) context.Context {
	return withScope(ctx, &scope{provenance: scopeIn(ctx).provenance})
}

func withScope(ctx context.Context, s *scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, s)
}

// within returns the context for a part of a source, which has a cursor of its own.
func within[C any](ctx context.Context, part []byte, after *C) context.Context {
	outer := scopeOf(ctx)
	if outer == nil {
		return ctx
	}
	return withScope(ctx, &scope{
		provenance: outer.provenance, fingerprints: outer.fingerprints, keys: outer.keys, firsts: outer.firsts,
		name: subname(outer.name, part), cursor: reflect.TypeFor[C](), resumed: after != nil,
	})
}

// end notes lists that have been read to their end. Their fingerprints are needed until the cursor
// leaves the scope, so the scope's maker removes them.
func (s *scope) end(entries ...*entry) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ended = append(s.ended, entries...)
	}
}

func (s *scope) takeEnded() (entries []*entry) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		entries, s.ended = s.ended, nil
	}
	return entries
}

func subname(name string, part []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\t%s", name, part))
	return hex.EncodeToString(sum[:12])
}

// holds reports whether the type cursor contains the type part. If it does not, a hand-written source
// is reading the list under a cursor of its own, which may not depend on positions in the list.
func holds(cursor, part reflect.Type, depth int) bool {
	if cursor == part || depth == 0 {
		return cursor == part
	}
	switch cursor.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holds(cursor.Elem(), part, depth-1)
	case reflect.Struct:
		for f := range cursor.Fields() {
			if holds(f.Type, part, depth-1) {
				return true
			}
		}
	}
	return false
}

// A guard finds items that have lost their hidden fields, because a hand-written source copied the others.
// Whoever scans a source puts one in its context.
type guard struct {
	source string // the one whose items need those fields, if any
}

type guardKey struct{}

// requireWhole says that the items of a source must arrive with their hidden fields.
func requireWhole(ctx context.Context, source string) {
	if g, ok := ctx.Value(guardKey{}).(*guard); ok {
		g.source = source
	}
}

func (g *guard) refusal() error {
	return worker.Permanent(fmt.Errorf("a source rebuilt the items of %s, and so lost Baton's record of what they stand for: "+
		"use iteration.Map or Filter, or yield each Item as it was given", g.source))
}

// scanWhole is Scan for a source that is built on another.
func scanWhole[T, C any](ctx context.Context, source Source[T, C], after *C, yield func(Item[T, C]) bool) error {
	var g guard
	lost, passedOn := false, false
	err := source.Scan(context.WithValue(ctx, guardKey{}, &g), after, func(item Item[T, C]) bool {
		if g.source != "" && !passedOn {
			requireWhole(ctx, g.source)
			passedOn = true
		}
		lost = lost || g.source != "" && !item.whole
		return !lost && yield(item)
	})
	if lost {
		return g.refusal()
	}
	return err
}
