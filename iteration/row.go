package iteration

import (
	"cmp"
	"context"
	"fmt"
)

// Row returns the number that the report gives to the unit that ctx belongs to: its row in a file, as a
// spreadsheet shows it, or else its place in the loop, counted from 1. For a batch it is that of the
// first element. Row panics outside a unit of a loop.
func Row(ctx context.Context) int64 {
	info, _ := ctx.Value(unitInfoKey{}).(unitInfo)
	switch {
	case info.row == nil:
		panic("iteration.Row: pass the context that the unit of a loop was given")
	case *info.members != nil:
		return RowAt(ctx, 0)
	}
	return info.row()
}

// RowAt is [Row] for element i of a batch. It panics outside a unit of [Batches], or if the batch has no
// such element.
func RowAt(ctx context.Context, i int) int64 {
	info, _ := ctx.Value(unitInfoKey{}).(unitInfo)
	at := info.element("RowAt", i)
	return cmp.Or((*info.members)[at].row, info.row()+int64(at))
}

// element finds element i of a batch among its members, which include the rows that could not be read.
func (info unitInfo) element(caller string, i int) int {
	if info.members == nil || *info.members == nil {
		panic(fmt.Sprintf("iteration.%s: this unit is not a batch", caller))
	}
	elements := info.elements()
	if i < 0 || i >= len(elements) {
		panic(fmt.Sprintf("iteration.%s: there is no element %d in a batch of %d", caller, i, len(elements)))
	}
	return elements[i]
}
