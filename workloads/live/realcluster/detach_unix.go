//go:build unix

package realcluster

import (
	"os/exec"
	"syscall"
)

// detach gives a command a session of its own, where it is safe from Ctrl-C, and so is what it starts.
func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
