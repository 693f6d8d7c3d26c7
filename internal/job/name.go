package job

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxName bounds the names of kinds, queues, tags and steps.
const MaxName = 200

// CheckName refuses a name that cannot be part of a key. The error starts with what.
func CheckName(what, name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%s is empty", what)
	case len(name) > MaxName:
		return fmt.Errorf("%s is %d bytes long, and the limit is %d", what, len(name), MaxName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%s %q has a control character or invalid UTF-8", what, name)
	}
	return nil
}
