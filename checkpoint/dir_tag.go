//go:build linux || darwin

package checkpoint

import "golang.org/x/sys/unix"

// A file's tag is an extended attribute. By it an export knows its own file after Redis has lost the
// commits that led there. A file system without them keeps no tags, which a Bucket may do.
const tagAttribute = "user.baton.tag"

func setTag(file, tag string) {
	if tag != "" {
		_ = unix.Setxattr(file, tagAttribute, []byte(tag), 0)
	}
}

func tagOf(file string) string {
	var tag [512]byte
	n, err := unix.Getxattr(file, tagAttribute, tag[:])
	if err != nil {
		return ""
	}
	return string(tag[:n])
}
