package iteration

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// A KeyCursor is a position in a [Keyed] source, whose real position is the keys that are done.
type KeyCursor[K progress.ID] struct {
	Key K `json:"key"`

	// These keep the cursor of a Slice or Pages that the loop began with, under the names that it had.
	Done       int    `json:"done,omitzero"`
	Token      string `json:"token,omitzero"`
	DoneInPage int    `json:"done_in_page,omitzero"`
}

// Keyed is [Slice] for a list that may change between runs, such as the result of a query. The loop
// remembers the key of each element that is done, and gives the others, whatever has been added, removed,
// moved or edited. Two elements with one key are an error.
//
// It can replace the Slice of a loop that is under way, or has failed because its list changed.
func Keyed[T any, K progress.ID](values []T, key func(T) K) Source[T, KeyCursor[K]] {
	return SourceFunc[T, KeyCursor[K]](func(ctx context.Context, after *KeyCursor[K], yield func(Item[T, KeyCursor[K]]) bool) error {
		return scanKeyed(ctx, values, key, after, yield, func(at PageCursor) any { return SliceCursor{at.Done} })
	})
}

// KeyedPages is to [Pages] what [Keyed] is to Slice. Every run reads all pages into memory before it gives
// an item, since the work may move items from one page to another. For more than fits, see [Unprocessed].
func KeyedPages[T any, K progress.ID](fetch func(ctx context.Context, token string) (items []T, next string, err error), key func(T) K) Source[T, KeyCursor[K]] {
	return SourceFunc[T, KeyCursor[K]](func(ctx context.Context, after *KeyCursor[K], yield func(Item[T, KeyCursor[K]]) bool) error {
		var values []T
		err := Pages(fetch).Scan(fromStart(ctx), nil, func(item Item[T, PageCursor]) bool {
			values = append(values, item.Value)
			return true
		})
		if err != nil {
			return err
		}
		return scanKeyed(ctx, values, key, after, yield, func(at PageCursor) any { return at })
	})
}

// scanKeyed takes formerName to give an item the [Key] that it had when the loop went by position.
func scanKeyed[T any, K progress.ID](ctx context.Context, values []T, key func(T) K, after *KeyCursor[K],
	yield func(Item[T, KeyCursor[K]]) bool, formerName func(PageCursor) any,
) error {
	requireWhole(ctx, "Keyed")
	l := keyedList[T, K]{scope: scopeOf(ctx), values: values}
	if after != nil {
		l.at = *after
	}
	if after != nil && l.scope == nil {
		return worker.Permanent(errors.New("a source scanned Keyed with a context other than the one that it was given"))
	}
	if err := l.readKeys(key); err != nil {
		return err
	}
	if err := l.findPending(ctx); err != nil {
		return err
	}
	if err := l.scope.reserveKeys(); err != nil {
		return err
	}
	position := int64(len(values))
	for _, pending := range l.pending {
		if pending {
			position--
		}
	}
	for i, pending := range l.pending {
		if !pending {
			continue
		}
		position++
		l.at.Key = l.keys[i]
		item := Item[T, KeyCursor[K]]{Value: values[i], Cursor: l.at, Position: position, Size: int64(len(values))}
		item.whole = true
		item.finished = func(ctx context.Context, leftOut bool) {
			if !leftOut {
				l.scope.add(ctx, l.texts[i])
			}
		}
		item.name = func() any {
			if l.places != nil && l.places[i] != notListed {
				return formerName(l.roster.positions[l.places[i]])
			}
			return KeyCursor[K]{Key: l.keys[i]}
		}
		if !yield(item) {
			break
		}
	}
	return nil
}

type keyedList[T any, K progress.ID] struct {
	scope  *scope
	at     KeyCursor[K]
	values []T

	keys    []K
	texts   []string
	pending []bool

	// These are set if the loop began by position.
	roster *roster
	places []int
}

// readKeys takes all keys before a unit can change an element.
func (l *keyedList[T, K]) readKeys(key func(T) K) error {
	l.keys, l.texts = make([]K, len(l.values)), make([]string, len(l.values))
	seen := make(map[K]int, len(l.values))
	for i, value := range l.values {
		k := key(value)
		l.keys[i], l.texts[i] = k, keyText(k)
		if !utf8.ValidString(l.texts[i]) {
			return worker.Permanent(fmt.Errorf("the key %.100q is not valid UTF-8: encode it, as with hex.EncodeToString", l.texts[i]))
		}
		if first, ok := seen[k]; ok { // a retry may get a better list
			return fmt.Errorf("items %d and %d both have the key %.100q, so one would be left out: give each a key of its own", first+1, i+1, l.texts[i])
		}
		seen[k] = i
	}
	return nil
}

func keyText[K progress.ID](key K) string {
	switch value := reflect.ValueOf(key); {
	case value.CanInt():
		return strconv.FormatInt(value.Int(), 10)
	case value.CanUint():
		return strconv.FormatUint(value.Uint(), 10)
	default:
		return value.String()
	}
}

func (l *keyedList[T, K]) findPending(ctx context.Context) (err error) {
	l.pending, err = l.scope.lacks(ctx, l.texts)
	if err != nil || l.scope == nil || len(l.values) == 0 {
		return err
	}
	l.roster, err = loadRoster(ctx, l.scope)
	if err != nil {
		return err
	}
	reached := PageCursor{l.at.Token, l.at.Done + l.at.DoneInPage}
	done := slices.Index(l.roster.positions, reached) + 1
	if done == 0 && reached.Done > 0 {
		return errNoRoster
	}
	if len(l.roster.positions) == 0 {
		return nil
	}
	l.places, err = match(l.roster, done, l.values, l.keys, l.pending)
	if done == 0 { // nothing can be skipped by mistake, so a failed match is harmless
		return nil
	}
	for i, place := range l.places {
		l.pending[i] = l.pending[i] && (place == notListed || place >= done)
	}
	return err
}
