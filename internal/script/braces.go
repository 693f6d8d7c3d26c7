package script

import (
	"fmt"
	"regexp"
	"strings"
)

// Redis Cluster hashes a key up to its first closing brace, and Redis Cloud's standard policy up to its last.
// So one in a user's text is spelled otherwise in a key. No name has this spelling in it: a name has no control
// character, and a gate quotes a value that has a #.
//
// A keyspace that the first release began keeps such braces as they are, since its keys and its workers do.
const escapedBrace = "#\x1d"

// Key returns the full name of one of the partition's keys. If users' text is in the name, the
// keyspace must have been opened.
func (p *Partition) Key(name string) string {
	if !p.keyspace.keepsBraces.Load() {
		name = strings.ReplaceAll(name, "}", escapedBrace)
	}
	return p.base + name
}

// scriptKeys returns the keys that every script declares. A third tells it to keep braces.
func (p *Partition) scriptKeys() []string {
	if p.keyspace.keepsBraces.Load() {
		return p.declared
	}
	return p.declared[:2]
}

var computedKey = regexp.MustCompile(`\bbase \.\. ('[^']*' \.\. |[^'])`)

// checkKeys refuses a script that makes a key from a name without escaping it.
func checkKeys(lines []Line) error {
	for _, line := range lines {
		if strings.Contains(line.Text, "base .. ") && computedKey.MatchString(line.Text) {
			return fmt.Errorf("%s: a key whose name is not a constant must be made by key_of", line.Place())
		}
	}
	return nil
}
