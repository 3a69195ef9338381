package apache

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a JVM from outliving a test that timed out or was killed.
func dieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
