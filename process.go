package kafsim

import (
	"context"
	"net"

	"github.com/kafsim/kafsim/internal/apptest"
)

// ErrCrashed is in every error that a Process gets once it has crashed.
var ErrCrashed = apptest.ErrCrashed

// Process is one instance of an application, from its start to its exit or crash.
//
// Go cannot kill goroutines, so those of a crashed instance run on until they notice. But
// from the instant of the crash its connections, its dials, Outside and every Effect fail.
type Process struct{ process *apptest.Process }

// Name is the application's for its first instance, and then "billing#2" and so on.
func (p *Process) Name() string { return p.process.Name() }

// Brokers lists the addresses to bootstrap from.
func (p *Process) Brokers() []string { return p.process.Brokers() }

// DialContext connects from the application's machine. It fits kgo.Dialer, and kafka-go's DialFunc and Transport.Dial.
func (p *Process) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return p.process.DialContext(ctx, network, address)
}

// Dial makes a Process fit sarama's Net.Proxy.Dialer.
func (p *Process) Dial(network, address string) (net.Conn, error) {
	return p.DialContext(context.Background(), network, address)
}

// Outside is a round trip to something that outlives the process, such as a database. It
// takes 2 to 10 ms, and halfway it runs the call, which must not block. No two calls overlap,
// so what they touch needs no lock. After ErrCrashed the call may or may not have run.
func (p *Process) Outside(call func()) error { return p.process.Outside(call) }

// Crash kills the instance at this very point, and ends the calling goroutine. The supervisor starts another.
func (p *Process) Crash() { p.process.Crash() }

// Logf adds a line to the run's journal.
func (p *Process) Logf(format string, arguments ...any) { p.process.Logf(format, arguments...) }
