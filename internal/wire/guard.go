package wire

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Gate guards the connections that come through a gateway from outside the simulation.
type Gate struct {
	// Gateway is a machine's name. It begins each of its connections with an Origin's frame.
	Gateway  string
	NewGuard func(*Call) Guard
}

// Guard stands between one connection and the handlers.
type Guard interface {
	// TakeFrame is offered each frame before it is parsed. It may call SendRaw and Dismiss.
	TakeFrame(frame []byte) (taken bool)
	// Admit sees each request before its handler, and may edit it. It either
	// admits the request or ends the call.
	Admit(kmsg.Request) (admitted bool)
}

// Origin is what a gateway knows of a real client.
type Origin struct {
	Host    string // its IP address
	Subject string // of its verified certificate, if it has one
}

// Frame encodes the origin, with its size.
func (o Origin) Frame() []byte {
	return kbin.AppendBytes(nil, kbin.AppendCompactString(kbin.AppendCompactString(nil, o.Host), o.Subject))
}

// Guard is nil for a connection from inside the simulation.
func (c *Call) Guard() Guard { return c.guard }

// Amend has the response to the request in progress edited before it is sent.
func (c *Call) Amend(edit func(kmsg.Response)) { c.amend = edit }

// Dismiss closes the connection once the request or frame in progress has been dealt with.
func (c *Call) Dismiss() { c.dismissed = true }

// SendRaw sends a frame that has no header.
func (c *Call) SendRaw(content []byte) {
	c.stream.endFrame(slices.Concat(make([]byte, sizeBytes), content))
}

// dispatchGuarded is dispatch for a connection from the gateway.
func (c *Call) dispatchGuarded(frame []byte) bool {
	if c.guard == nil {
		reader := kbin.Reader{Src: frame}
		c.Origin = Origin{Host: reader.CompactString(), Subject: reader.CompactString()}
		c.guard = c.server.Gate.NewGuard(c)
		return reader.Ok() && len(reader.Src) == 0
	}
	if c.guard.TakeFrame(frame) {
		return !c.dismissed
	}
	return c.dispatch(frame)
}
