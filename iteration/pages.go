package iteration

import (
	"context"
	"fmt"
)

// A PageCursor is a position in a paged API.
type PageCursor struct {
	Token string `json:"token"`
	Done  int    `json:"done_in_page"`
}

// Pages gives the items of an API that is paged by token. fetch is given "" for the first page, and
// returns "" as next with the last. A resume fetches its page again and skips the items that are done,
// so a token must keep giving the same page; if it may not, wrap the source in [Unprocessed].
func Pages[T any](fetch func(ctx context.Context, token string) (items []T, next string, err error)) Source[T, PageCursor] {
	return SourceFunc[T, PageCursor](func(ctx context.Context, after *PageCursor, yield func(Item[T, PageCursor]) bool) error {
		var at PageCursor
		if after != nil {
			at = *after
		}
		for ctx.Err() == nil {
			items, next, err := fetch(ctx, at.Token)
			if err != nil {
				return err
			}
			if next == at.Token && next != "" {
				return fmt.Errorf("the page with token %q names itself as the next", next)
			}
			for at.Done < len(items) {
				at.Done++
				if !yield(Item[T, PageCursor]{Value: items[at.Done-1], Cursor: at}) {
					return nil
				}
			}
			if next == "" {
				return nil
			}
			at = PageCursor{Token: next}
		}
		return ctx.Err()
	})
}
