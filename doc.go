// Package baton is the root of Baton, a library for background jobs on Redis in which a deploy, a crash
// or a pause never costs a long job its work. It has no code of its own.
//
// Start with [github.com/baton/baton/worker], which defines, enqueues and runs jobs, and
// [github.com/baton/baton/iteration], whose loops resume where they stopped.
package baton
