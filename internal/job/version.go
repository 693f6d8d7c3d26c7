package job

import (
	"strconv"
	"strings"
)

// MaxVersion bounds a kind's version, since a worker lists all that it knows in every exchange.
const MaxVersion = 100

// VersionMark cannot be part of a name, since it is a control character.
const VersionMark = "\x1f"

// StoredKind names a version of a kind in records and indexes. The first version has the bare name, and a
// worker claims by this name, so it never meets a version that it does not know.
func StoredKind(name string, version int) string {
	if version <= 1 {
		return name
	}
	return name + VersionMark + strconv.Itoa(version)
}

// SplitKind undoes [StoredKind].
func SplitKind(stored string) (name string, version int) {
	name, digits, _ := strings.Cut(stored, VersionMark)
	version, _ = strconv.Atoi(digits) // none is the first
	return name, max(version, 1)
}
