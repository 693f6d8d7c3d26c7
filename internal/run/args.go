package run

// An ArgsChecker lets Baton's other packages reach the argument types that a public worker knows.
type ArgsChecker struct {
	check func(kind string, args []byte) (int, error)
}

// NewArgsChecker wraps a worker's check.
func NewArgsChecker(check func(kind string, args []byte) (version int, err error)) ArgsChecker {
	return ArgsChecker{check}
}

func (c ArgsChecker) checker() ArgsChecker { return c }

// CheckArgs reports whether JSON that a person wrote suits a kind, and returns the kind's version. For a
// kind that the worker does not handle, that is 0.
func CheckArgs(worker interface{ checker() ArgsChecker }, kind string, args []byte) (version int, err error) {
	return worker.checker().check(kind, args)
}
