package script

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersThatArriveDuringACallShareTheNextAsFarAsItFits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls [][]int
		refused := errors.New("refused")
		s := Sharer[int]{MaxWeight: 3, MaxCalls: 1, Send: func(_ context.Context, _ *Sequence, items []int) error {
			calls = append(calls, items)
			time.Sleep(time.Second)
			if len(items) == 3 {
				return refused
			}
			return nil
		}}
		gone, leave := context.WithCancel(t.Context())
		want := []error{nil, refused, context.Canceled, refused, refused, nil}
		for item := range want {
			ctx := t.Context()
			if item == 2 {
				ctx = gone
			}
			go func() {
				if err := s.Submit(ctx, item, 1); !errors.Is(err, want[item]) {
					t.Errorf("item %d got %v, want %v", item, err, want[item])
				}
			}()
			synctest.Wait()
		}
		leave()
		time.Sleep(time.Minute)
		synctest.Wait()
		if !reflect.DeepEqual(calls, [][]int{{0}, {1, 3, 4}, {5}}) {
			t.Errorf("the calls were %v", calls)
		}
	})
}
