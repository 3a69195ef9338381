package apptest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// ErrCrashed is what a process gets from the network and the outside world once it has ended.
var ErrCrashed = errors.New("kafsim: the process has crashed")

const (
	// refusalDelay keeps a dead process that retries without a pause from stopping the clock.
	refusalDelay = 100 * time.Millisecond
	// Each way of a call to the outside world takes from one to the other.
	shortestWay, longestWay = time.Millisecond, 5 * time.Millisecond
	firstLocalPort          = 32768
)

// Process is an instance of an application as its own code sees it. Go cannot kill
// goroutines, so those of a dead process run on, but they reach nothing.
type Process struct {
	trial         *Trial
	name, machine string
	isTask        bool
	gone          chan struct{} // closed when it dies
	dials         atomic.Int32

	instance *instance // belongs to the world; nil once it is dead
}

// Name is unique in the run, such as "billing#2".
func (p *Process) Name() string { return p.name }

// Brokers lists the addresses to bootstrap from.
func (p *Process) Brokers() []string { return append([]string{}, p.trial.brokers...) }

// Logf adds a line to the journal, unless the process is dead.
func (p *Process) Logf(format string, arguments ...any) {
	if !p.isGone() {
		p.trial.notes.tell(p.now(), p.name, fmt.Sprintf(format, arguments...))
	}
}

func (p *Process) now() time.Duration {
	if p.isTask {
		return p.instance.inside.Now()
	}
	return p.trial.loop.now()
}

func (p *Process) isGone() bool {
	select {
	case <-p.gone:
		return true
	default:
		return false
	}
}

// DialContext connects from the process's machine.
func (p *Process) DialContext(ctx context.Context, network, target string) (net.Conn, error) {
	host, digits, err := net.SplitHostPort(target)
	port, portErr := strconv.Atoi(digits)
	switch {
	case p.isTask:
		return nil, errors.New("kafsim: a task cannot dial: give its Host to a client of package node/client")
	case network != "tcp" && network != "tcp4" && network != "tcp6":
		return nil, &net.OpError{Op: "dial", Net: network, Err: net.UnknownNetworkError(network)}
	case err != nil || portErr != nil:
		return nil, &net.OpError{Op: "dial", Net: network, Err: &net.AddrError{Err: "not HOST:PORT", Addr: target}}
	}
	if err := checkClient(); err != nil {
		p.trial.abandon(err)
		return nil, err
	}
	p.trial.usesGoroutines.Store(true)
	l := p.trial.loop
	c := newConn(l, netsim.Address{Host: p.machine, Port: firstLocalPort + int(p.dials.Add(1))%firstLocalPort}, netsim.Address{Host: host, Port: port})
	l.post(func() {
		if p.instance != nil {
			p.instance.connect(c)
		}
	})
	select {
	case outcome := <-c.dialled:
		time.Sleep(l.until(outcome.at))
		err = outcome.err
	case <-ctx.Done():
		err = ctx.Err()
	case <-p.gone:
	}
	if p.isGone() {
		time.Sleep(refusalDelay)
		err = ErrCrashed
	}
	if err != nil {
		_ = c.Close() // it fails only if a crash has closed it
		return nil, c.failure("dial", err)
	}
	return c, nil
}

// Outside runs a call in the world, halfway through a round trip from the process.
func (p *Process) Outside(call func()) error {
	guarded := func() { p.trial.protect(p.name, call) }
	if p.isTask {
		return p.outsideFromTask(guarded)
	}
	if p.trial.loop.wait(p.gone, func(finish func(time.Duration)) {
		if i := p.instance; i != nil {
			i.inside.After(i.outsideDelay(), func() {
				guarded()
				i.inside.After(i.outsideDelay(), func() { finish(i.inside.Now()) })
			})
		}
	}) {
		return nil
	}
	time.Sleep(refusalDelay)
	return ErrCrashed
}

func (p *Process) outsideFromTask(call func()) error {
	i := p.instance
	if i == nil {
		return ErrCrashed
	}
	i.inside.Sleep(i.outsideDelay())
	call()
	i.inside.Sleep(i.outsideDelay())
	return nil
}

// Crash kills the process, and does not return.
func (p *Process) Crash() {
	kill := func() {
		if p.instance != nil {
			p.instance.end("crashed itself")
		}
	}
	if !p.isTask {
		p.trial.loop.do(kill)
		runtime.Goexit()
	}
	if i := p.instance; i != nil {
		kill()
		i.inside.Sleep(sim.Never) // a dead task unwinds when it blocks
	}
}
