package admin

import "github.com/baton/baton/internal/script"

// trials adds what came of trying what Baton needs of Redis, and reports whether nothing is missing.
func (f *findings) trials(trials []script.Trial) (usable bool) {
	usable = true
	for _, trial := range trials {
		switch {
		case trial.Lack != nil:
			f.add(Problem, trial.Subject, "%v", trial.Lack)
			usable = false
		case trial.Found != "":
			f.add(OK, trial.Subject, "%s", trial.Found)
		}
	}
	return usable
}
