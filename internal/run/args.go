package run

import "github.com/baton/baton/internal/job"

// Kinds lets Baton's other packages reach the argument types that a public worker knows.
type Kinds struct{ known *KnownKinds }

// KnownKinds are what a worker can do with arguments that a person wrote.
type KnownKinds struct {
	// Check reports whether they suit a kind, and returns its version: 0 if the worker does not handle it.
	Check func(kind string, args []byte) (version int, err error)

	// Upgrade brings them to the worker's version of a kind. It returns what it is given if that is no newer.
	Upgrade func(kind *job.Kind, args []byte) (*job.Kind, []byte, error)
}

// NewKinds is for a worker to embed.
func NewKinds(known KnownKinds) Kinds { return Kinds{&known} }

func (k Kinds) knownKinds() *KnownKinds { return k.known }

// KindsOf returns those of a worker.
func KindsOf(worker interface{ knownKinds() *KnownKinds }) *KnownKinds { return worker.knownKinds() }
