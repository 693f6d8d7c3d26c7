package web

import (
	"fmt"
	"strconv"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/wording"
)

// takeNotice reads what act put in the address. That holds no text, so a link cannot put words in the
// dashboard's mouth.
func (r *request) takeNotice() {
	if verb := verbOf(admin.Action(r.Param("done"))); verb.Action != "" {
		r.Notice = r.noticeOf(verb)
	}
	for _, name := range []string{"done", "asked", "applied", "refused"} {
		r.query.Del(name)
	}
}

func (r *request) noticeOf(verb wording.Verb) string {
	notice, end := verb.Done(), "."
	if r.Param("asked") != "" && verb.Asked != "" {
		notice, end = wording.Capital(verb.Asked), ". "+wording.RunsOn
	}
	if applied, err := strconv.Atoi(r.Param("applied")); err == nil {
		notice += ": " + wording.Plural(applied, "job")
	}
	if refused, _ := strconv.Atoi(r.Param("refused")); refused > 0 {
		end += fmt.Sprintf(" It did not apply to %s.", wording.Plural(refused, "other"))
	}
	return notice + end
}
