//go:build linux || darwin

package checkpoint

import "golang.org/x/sys/unix"

// A file's tag is an extended attribute. It lets an export recognise its own file after Redis has lost
// the commits that recorded it. On a file system without such attributes there are no tags, as Bucket
// allows.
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
