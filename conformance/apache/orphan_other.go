//go:build !linux

package apache

import "os/exec"

// dieWithParent can do nothing: only Linux offers that.
func dieWithParent(*exec.Cmd) {}
