package iteration

import (
	"fmt"
	"strings"

	"github.com/baton/baton/internal/codec"
	"github.com/baton/baton/internal/run"
)

// labelOf names a unit for people: by its rows, or else by its number and its place in the source.
func labelOf[T, C any](item *Item[T, C], number int64) string {
	if n := len(item.members); n > 0 && item.members[0].row > 0 {
		return fmt.Sprintf("rows %d to %d", item.members[0].row, item.members[n-1].row)
	}
	if item.Row > 0 {
		return fmt.Sprintf("row %d", item.Row)
	}
	if place := placeOf(item.Cursor); place != "" {
		return fmt.Sprintf("unit %d at %s", number, run.Clip(place, 200))
	}
	return fmt.Sprintf("unit %d", number)
}

// placeOf says what a cursor adds to its unit's number. An application's own cursor is spelled as JSON.
func placeOf[C any](cursor C) string {
	if known, ok := any(&cursor).(interface{ place() string }); ok {
		return known.place()
	}
	text, _ := codec.Marshal(&cursor) // prepare has checked that cursors encode
	return string(text)
}

func (SliceCursor) place() string         { return "" }
func (c RangeCursor) place() string       { return fmt.Sprint("number ", c.Last) }
func (c KeyCursor[K]) place() string      { return "key " + placeOf(c.Key) }
func (c IDCursor[K]) place() string       { return "ID " + placeOf(c.ID) }
func (c PageCursor) place() string        { return fmt.Sprintf("item %d of page %q", c.Done, c.Token) }
func (c DistinctCursor[C]) place() string { return placeOf(c.At) }

func (c NestedCursor[PC, K, C]) place() string {
	parent := "parent " + placeOf(c.Inside.Parent)
	if c.Inside.At == nil {
		return parent
	}
	return strings.TrimSuffix(parent+", "+placeOf(*c.Inside.At), ", ")
}

func (c KeysetCursor) place() string {
	values := make([]string, len(c.Key))
	for i, value := range c.Key {
		values[i] = value.String()
	}
	return "key " + strings.Join(values, ", ")
}
