// Package port is a TCP listener that can refuse connections for a while, as
// the port of a dead process does. Clients take a connection that is accepted
// and then closed for a mistake in their security settings, and some give up.
package port

import (
	"net"
	"sync"
)

// Port is a net.Listener. While it is shut, Accept waits.
type Port struct {
	address *net.TCPAddr

	mutex    sync.Mutex
	changed  sync.Cond
	listener net.Listener // nil while it is shut
	release  func()       // set while it is shut: ends the hold on the address
	closed   bool
}

// Listen opens a port at HOST:PORT.
func Listen(address string) (*Port, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	p := &Port{address: listener.Addr().(*net.TCPAddr), listener: listener}
	p.changed.L = &p.mutex
	return p, nil
}

// Addr implements net.Listener.
func (p *Port) Addr() net.Addr { return p.address }

// Accept implements net.Listener.
func (p *Port) Accept() (net.Conn, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for !p.closed {
		listener := p.listener
		if listener == nil {
			p.changed.Wait()
			continue
		}
		p.mutex.Unlock()
		conn, err := listener.Accept()
		p.mutex.Lock()
		if err == nil || listener == p.listener {
			return conn, err
		}
	}
	return nil, net.ErrClosed
}

// Shut refuses new connections until Reopen.
func (p *Port) Shut() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.listener != nil {
		_ = p.listener.Close() // it fails only if it is closed already
		p.listener, p.release = nil, hold(p.address)
	}
}

// Reopen accepts connections again. It fails if another program has taken the address.
func (p *Port) Reopen() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed || p.listener != nil {
		return nil
	}
	listener, err := net.Listen("tcp", p.address.String())
	if err != nil {
		return err
	}
	p.release()
	p.listener, p.release = listener, nil
	p.changed.Broadcast()
	return nil
}

// Close implements net.Listener.
func (p *Port) Close() (err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.listener != nil {
		err = p.listener.Close()
	} else if p.release != nil {
		p.release()
	}
	p.listener, p.release, p.closed = nil, nil, true
	p.changed.Broadcast()
	return err
}
