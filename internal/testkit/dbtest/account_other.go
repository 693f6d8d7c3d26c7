//go:build !unix

package dbtest

import "syscall"

// dropRoot does nothing where there is no root.
func dropRoot(account, dir string) (*syscall.SysProcAttr, error) { return nil, nil }
