package wire

import (
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

type peerState uint8

const (
	disconnected peerState = iota
	backingOff             // will dial at retryAt
	connecting
	negotiating
	connected
)

// Peer is a client's connection to one server. It connects on demand, with
// backoff. Requests are answered in order; when one times out, the connection
// is closed and all of them fail, as in Kafka's client.
type Peer struct {
	// LendsRecords says that no callback keeps the records of a Fetch response beyond its return.
	LendsRecords bool

	dialer  *Dialer
	address netsim.Address
	changed func()
	timer   *sim.Timer // never later than the next deadline, but may be earlier

	state         peerState
	stream        stream
	versions      *kmsg.ApiVersionsResponse
	versionMax    []int16 // by key; -1 where the server has none
	failures      int     // since it was last connected
	retryAt       time.Duration
	setupDeadline time.Duration

	waiting  []exchange // for the connection
	inFlight []exchange
}

type exchange struct {
	request       kmsg.Request // while waiting
	key, version  int16
	correlationID int32
	deadline      time.Duration
	done          func(kmsg.Response, error)
}

// Address is where the peer connects to.
func (p *Peer) Address() netsim.Address { return p.address }

// Ready reports whether a request would go out at once.
func (p *Peer) Ready() bool { return p.state == connected && p.stream.flushed() }

// Connected reports whether the connection is up, though perhaps full.
func (p *Peer) Connected() bool { return p.state == connected }

// Connecting reports whether an attempt to connect is under way.
func (p *Peer) Connecting() bool { return p.state == connecting || p.state == negotiating }

// Failures counts the disconnections and failed attempts since it was last connected.
func (p *Peer) Failures() int { return p.failures }

// RetryAt is the instant before which it will not dial again.
func (p *Peer) RetryAt() time.Duration { return p.retryAt }

// InFlight counts the requests that await a response.
func (p *Peer) InFlight() int {
	if p.state != connected {
		return len(p.waiting)
	}
	return len(p.inFlight)
}

// Versions is the server's latest ApiVersions response, or nil.
func (p *Peer) Versions() *kmsg.ApiVersionsResponse { return p.versions }

// Connect makes one attempt to connect, after any backoff, unless there is no need.
func (p *Peer) Connect() {
	if p.state == disconnected {
		p.state = backingOff
		p.timer.FireBy(p.retryAt)
	}
}

// Send sends a request in the highest version that both ends have, or in no
// higher version than the request already names, if that is not zero. done runs
// exactly once, and never before Send returns.
//
// If the peer is Connected the request is encoded at once and may be reused;
// otherwise it waits for one attempt to connect, and must be left alone.
func (p *Peer) Send(request kmsg.Request, timeout time.Duration, done func(kmsg.Response, error)) {
	e := exchange{request: request, deadline: p.dialer.process.Deadline(timeout), done: done}
	p.timer.FireBy(e.deadline)
	if p.state == connected {
		p.transmit(e)
		return
	}
	p.waiting = append(p.waiting, e)
	p.Connect()
}

// SendOneWay sends a request that gets no response. The peer must be Connected.
func (p *Peer) SendOneWay(request kmsg.Request) {
	sim.Assert(p.state == connected, "a one-way request needs a connection")
	if p.chooseVersion(request) {
		p.write(request)
	}
}

// Close hangs up, and fails the outstanding requests before it returns. The
// peer can be used again.
func (p *Peer) Close() {
	if p.state != disconnected {
		p.fail(ErrDisconnected)
	}
}

func (p *Peer) transmit(e exchange) {
	if !p.chooseVersion(e.request) {
		p.dialer.process.After(0, func() { e.done(nil, ErrUnsupported) })
		return
	}
	p.inFlight = append(p.inFlight, exchange{
		key: e.request.Key(), version: e.request.GetVersion(), correlationID: p.write(e.request),
		deadline: e.deadline, done: e.done,
	})
}

func (p *Peer) chooseVersion(request kmsg.Request) bool {
	key := int(request.Key())
	if key >= len(p.versionMax) || p.versionMax[key] < 0 {
		return false
	}
	version := min(request.MaxVersion(), p.versionMax[key])
	if limit := request.GetVersion(); limit > 0 {
		version = min(version, limit)
	}
	request.SetVersion(version)
	return true
}

func (p *Peer) write(request kmsg.Request) (correlationID int32) {
	d := p.dialer
	d.correlationID++
	p.stream.endFrame(p.stream.frameRequest(request, d.correlationID, d.options.ClientID))
	return d.correlationID
}

func (p *Peer) dial() {
	d := p.dialer
	p.state = connecting
	p.setupDeadline = d.process.Deadline(d.options.SetupTimeout.After(p.failures, d.random))
	p.stream = stream{conn: d.network.Dial(d.process, p.address, p.poll), frameSizeMax: math.MaxInt32}
}

// poll does whatever the connection now allows.
func (p *Peer) poll() {
	conn, wasReady := p.stream.conn, p.Ready()
	if p.state == connecting && conn.Established() {
		p.negotiate()
	}
	p.stream.flush()
	// A callback may close this connection, or kill the process.
	for p.stream.conn == conn && p.dialer.process.Alive() {
		frame, err := p.stream.readFrame()
		if frame == nil && err == nil {
			if !wasReady && p.Ready() {
				p.changed()
			}
			return
		}
		if err != nil || !p.complete(frame) {
			p.fail(ErrDisconnected)
		}
	}
}

func (p *Peer) negotiate() {
	p.state = negotiating
	request := &kmsg.ApiVersionsRequest{Version: 4, ClientSoftwareName: "kafsim", ClientSoftwareVersion: "1"}
	p.inFlight = append(p.inFlight, exchange{
		key: request.Key(), version: request.Version, correlationID: p.write(request),
		deadline: p.setupDeadline, done: p.negotiated,
	})
}

func (p *Peer) negotiated(response kmsg.Response, err error) {
	if err != nil {
		return
	}
	p.state, p.failures = connected, 0
	p.versions = response.(*kmsg.ApiVersionsResponse)
	p.versionMax = slices.Repeat([]int16{-1}, kmsg.MaxKey+1)
	for _, api := range p.versions.ApiKeys {
		if 0 <= api.ApiKey && api.ApiKey <= kmsg.MaxKey {
			p.versionMax[api.ApiKey] = api.MaxVersion
		}
	}
	for _, e := range p.waiting {
		p.transmit(e)
	}
	p.waiting = nil
}

// complete hands a frame to the oldest request, and reports false if it is no answer to that.
func (p *Peer) complete(frame []byte) bool {
	reader := kbin.Reader{Src: frame}
	if len(p.inFlight) == 0 || reader.Int32() != p.inFlight[0].correlationID {
		return false
	}
	e := p.inFlight[0]
	response := p.dialer.decoder.response(e.key, e.version, reader.Src)
	if response == nil {
		return false
	}
	p.inFlight = slices.Delete(p.inFlight, 0, 1)
	conn, spent := p.stream.conn, p.dialer.decoder.direct && (p.LendsRecords || !hasRecords(response))
	e.done(response, nil)
	if spent {
		conn.Release()
	}
	return true
}

func (p *Peer) checkTime() {
	now := p.dialer.process.Now()
	if p.state == backingOff && now >= p.retryAt {
		p.dial()
	}
	if p.Connecting() || p.Connected() {
		p.poll() // after a pause, answers that have arrived count before deadlines do
	}
	deadline := p.nextDeadline()
	if deadline <= now {
		p.fail(ErrTimedOut)
		return
	}
	p.timer.FireBy(deadline)
}

func (p *Peer) nextDeadline() time.Duration {
	deadline := sim.Never
	switch p.state {
	case backingOff:
		deadline = max(p.retryAt, p.dialer.process.Now()+1)
	case connecting:
		deadline = p.setupDeadline
	}
	for i := range p.waiting {
		deadline = min(deadline, p.waiting[i].deadline)
	}
	for i := range p.inFlight {
		deadline = min(deadline, p.inFlight[i].deadline)
	}
	return deadline
}

func (p *Peer) fail(cause error) {
	d := p.dialer
	if p.stream.conn != nil {
		p.stream.conn.Close()
		p.retryAt = d.process.Deadline(d.options.Reconnect.After(p.failures, d.random))
		p.failures++
	}
	inFlight, waiting := p.inFlight, p.waiting
	p.state, p.stream, p.inFlight, p.waiting = disconnected, stream{}, nil, nil
	p.timer.Stop()
	for _, e := range inFlight {
		e.done(nil, cause)
	}
	for _, e := range waiting {
		e.done(nil, ErrNotSent)
	}
	p.changed()
}
