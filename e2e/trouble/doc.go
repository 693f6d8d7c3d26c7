// Package trouble puts real fleets, with default settings, into each bad condition. The overview, doctor and a
// monitor apart from the workers must all name it in time, and must all be silent about a fleet that is well.
package trouble
