package run

// An ArgsChecker lets Baton's other packages reach the argument types that a public worker knows.
type ArgsChecker struct {
	check func(kind string, args []byte) error
}

// NewArgsChecker wraps a worker's check.
func NewArgsChecker(check func(kind string, args []byte) error) ArgsChecker {
	return ArgsChecker{check}
}

func (c ArgsChecker) checker() ArgsChecker { return c }

// CheckArgs reports whether JSON decodes as the arguments of a kind, with no field that they lack. For a
// kind that the worker does not handle, it returns nil.
func CheckArgs(worker interface{ checker() ArgsChecker }, kind string, args []byte) error {
	return worker.checker().check(kind, args)
}
