package run

import (
	"context"

	"github.com/baton/baton/internal/store"
)

// A Child is a job that a fan-out is to start. The zero value starts none.
type Child struct {
	spec func(ctx context.Context, parent Holder) (store.Spec, error)
}

// NewChild wraps the function that makes the child once its parent is known.
func NewChild(spec func(context.Context, Holder) (store.Spec, error)) Child { return Child{spec} }

// SpecOf makes and places a child. For the zero Child it returns a Spec with no ID.
func SpecOf(ctx context.Context, child Child, parent Holder) (store.Spec, error) {
	if child.spec == nil {
		return store.Spec{}, nil
	}
	spec, err := child.spec(ctx, parent)
	Of(parent).Store.Place(&spec)
	return spec, Permanent(err)
}
