//go:build !linux

package testrig

import "syscall"

// Only Linux has a parent-death signal. Elsewhere a test that crashes leaves its servers running.
func dieWithParent() *syscall.SysProcAttr { return nil }
