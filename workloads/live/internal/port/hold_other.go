//go:build !linux

package port

import "net"

// hold does nothing where a socket that is bound but does not listen would leave connections unanswered.
func hold(*net.TCPAddr) (release func()) { return func() {} }
