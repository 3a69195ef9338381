package realcluster

import (
	"os/exec"
	"syscall"
)

// detach gives a command a process group of its own, where it is safe from Ctrl-C. Cancelling ends only the command itself.
func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
