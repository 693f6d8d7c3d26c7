package iteration

import (
	"cmp"
	"context"
	"fmt"
)

// A PageCursor is a position in a paged API.
type PageCursor struct {
	Token string `json:"token"`
	Done  int    `json:"done_in_page"`
}

// Pages gives the items of an API that is paged by token. fetch is given "" for the first page, and
// returns "" as next with the last. A resume fetches its page again and skips the items that are done.
// If that page has changed, the job fails as for a [Slice]. Where pages may change, use [KeyedPages].
func Pages[T any](fetch func(ctx context.Context, token string) (items []T, next string, err error)) Source[T, PageCursor] {
	return SourceFunc[T, PageCursor](func(ctx context.Context, after *PageCursor, yield func(Item[T, PageCursor]) bool) error {
		var at PageCursor
		if after != nil {
			at = *after
		}
		list := newList[T](ctx, after, "page", "KeyedPages")
		for ctx.Err() == nil {
			items, next, err := fetch(ctx, at.Token)
			err = cmp.Or(err, ctx.Err()) // a fetch that was cut short may have given half a page
			if err != nil {
				return err
			}
			if next == at.Token && next != "" {
				return fmt.Errorf("the page with token %q names itself as the next", next)
			}
			if err := list.enter(ctx, at, items); err != nil {
				return err
			}
			for at.Done < len(items) {
				at.Done++
				if !yield(Item[T, PageCursor]{Value: items[at.Done-1], Cursor: at, hidden: hidden{past: list.takeLeft()}}) {
					return nil
				}
			}
			if next == "" {
				list.end()
				return nil
			}
			at = PageCursor{Token: next}
		}
		return ctx.Err()
	})
}
