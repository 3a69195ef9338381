package port

import (
	"net"
	"syscall"
)

// hold binds an address without listening, so that Linux refuses connections to it but gives
// it to nobody who asks for a free port. If that fails, the address merely goes unguarded.
func hold(address *net.TCPAddr) (release func()) {
	var family int
	var local syscall.Sockaddr
	if ip := address.IP.To4(); ip != nil {
		family, local = syscall.AF_INET, &syscall.SockaddrInet4{Port: address.Port, Addr: [4]byte(ip)}
	} else {
		family, local = syscall.AF_INET6, &syscall.SockaddrInet6{Port: address.Port, Addr: address.AddrPort().Addr().As16()}
	}
	socket, err := syscall.Socket(family, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	// With this option on both, the next listener can bind before the hold ends.
	if syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) == nil {
		_ = syscall.Bind(socket, local)
	}
	return func() { _ = syscall.Close(socket) }
}
