package recurring

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/tasks"
	"github.com/baton/baton/internal/testkit/must"
)

func TestStoredLinesFromAWSFireRightOrSayWhyNot(t *testing.T) {
	eachFleet(t, func(t *testing.T, f *fleet) {
		for key, line := range map[string]string{"noon": "0 12 * * ? *", "numbered": "0 12 ? * 2 *"} {
			must.OK(t, tasks.In(f.store.Keyspace).Put(t.Context(), key, `{"kind":"plain","args":{},"schedule":"`+line+`"}`))
		}
		r := f.process("")
		for range 13 {
			f.Advance(time.Hour)
			f.settle(r)
		}
		f.expect(12)
		if status := f.get("numbered"); !strings.Contains(status.Error, "name the days") {
			t.Errorf("got %+v", status)
		}
	})
}
