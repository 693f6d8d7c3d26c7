package testutil

// Signal sends a job a signal. It runs nothing: [Env.Drain] does. To let a deadline pass instead, or a sleep
// end, call [Env.Advance].
func (e *Env) Signal(id, name string, value any) {
	e.t.Helper()
	e.check(e.Client.Signal(e.t.Context(), id, name, value))
}

// ExpectAwaits fails the test unless a job waits for the signal of a name.
func (e *Env) ExpectAwaits(id, name string) {
	e.t.Helper()
	switch status := e.Status(id); {
	case status.Awaits == nil:
		e.t.Fatalf("job %s is %s and awaits no signal, want %q (last error: %q)", id, status.State, name, status.Error)
	case status.Awaits.Signal != name:
		e.t.Fatalf("job %s awaits the signal %q, want %q", id, status.Awaits.Signal, name)
	}
}
