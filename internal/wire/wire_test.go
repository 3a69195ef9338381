package wire_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// pair is a client, and a server that keeps each Heartbeat waiting until the test answers it.
type pair struct {
	*sim.World
	network        *netsim.Network
	client, server *sim.Process
	peer           *wire.Peer
	calls          []*wire.Call
	groups         []string
	outcomes       []error
}

func newPair() *pair {
	p := &pair{World: sim.NewWorld(1)}
	p.network = netsim.New(p.World, netsim.Datacenter())
	p.client, p.server = p.NewMachine("client", "").Start("client"), p.NewMachine("server", "").Start("server")
	server := wire.NewServer(p.server, p.network, wire.ServerOptions{Port: 1, RequestSizeMax: 4 << 20, IdleMax: time.Minute})
	wire.Handle(server, 0, 4, func(call *wire.Call, request *kmsg.HeartbeatRequest) {
		p.calls, p.groups = append(p.calls, call), append(p.groups, request.Group)
	})
	server.Listen()
	p.peer = wire.NewDialer(p.client, p.network, wire.DialerOptions{
		ClientID: "test", SetupTimeout: wire.Backoff{First: 10 * time.Second, Max: 10 * time.Second},
	}).Peer(netsim.Address{Host: "server", Port: 1}, nil)
	return p
}

func (p *pair) send(group string) {
	wire.Send(p.peer, &kmsg.HeartbeatRequest{Group: group}, 30*time.Second, func(response *kmsg.HeartbeatResponse, err error) {
		if err == nil {
			err = kerr.ErrorForCode(response.ErrorCode)
		}
		p.outcomes = append(p.outcomes, err)
	})
}

func TestServerTakesOneRequestAtATime(t *testing.T) {
	p := newPair()
	p.send("first")
	p.send("second")
	p.RunFor(time.Second)
	require.Equal(t, []string{"first"}, p.groups)
	require.Equal(t, "test", p.calls[0].ClientID)

	p.calls[0].Reply(&kmsg.HeartbeatResponse{ErrorCode: kerr.NotCoordinator.Code})
	p.RunFor(time.Second)
	require.Equal(t, []string{"first", "second"}, p.groups)
	require.Equal(t, []error{kerr.NotCoordinator}, p.outcomes)
}

func TestFramesLargerThanTheBuffersArriveWhole(t *testing.T) {
	p, request := newPair(), &kmsg.HeartbeatRequest{Group: "after the padding"}
	request.UnknownTags.Set(9, make([]byte, 3<<19))
	p.peer.Send(request, time.Minute, func(kmsg.Response, error) {})
	p.RunFor(time.Second)
	require.Equal(t, []string{"after the padding"}, p.groups)
}

func TestAStringTooLongToEncodeEndsTheConnection(t *testing.T) {
	p := newPair()
	p.send(strings.Repeat("x", 1<<15))
	p.RunFor(time.Second)
	require.Equal(t, []error{wire.ErrDisconnected}, p.outcomes)
}

func TestOneTimeoutFailsAllRequestsOfAConnection(t *testing.T) {
	p := newPair()
	p.send("first")
	p.RunFor(20 * time.Second)
	p.send("second")
	p.RunFor(11 * time.Second)
	require.Equal(t, []error{wire.ErrTimedOut, wire.ErrTimedOut}, p.outcomes)

	p.calls[0].Finish()
	p.RunFor(time.Second)
	require.Equal(t, []string{"first", "second"}, p.groups, "what was sent before the close is still served")
}

func TestErrorsTellWhetherTheRequestMayHaveArrived(t *testing.T) {
	p := newPair()
	p.send("first")
	p.RunFor(time.Second)
	p.server.Kill()
	p.RunFor(time.Second)
	p.send("second")
	p.RunFor(time.Second)
	require.Equal(t, []error{wire.ErrDisconnected, wire.ErrNotSent}, p.outcomes)
}

func TestRequestThatTheServerLacksIsNotSent(t *testing.T) {
	p := newPair()
	p.peer.Send(&kmsg.MetadataRequest{}, time.Second, func(_ kmsg.Response, err error) { p.outcomes = append(p.outcomes, err) })
	p.RunFor(time.Second)
	require.Equal(t, []error{wire.ErrUnsupported}, p.outcomes)
}

func TestIdleConnectionIsClosed(t *testing.T) {
	p := newPair()
	p.peer.Connect()
	p.RunFor(59 * time.Second)
	require.True(t, p.peer.Ready())
	p.RunFor(2 * time.Second)
	require.False(t, p.peer.Connected())
}

func TestGarbageClosesOnlyItsConnection(t *testing.T) {
	for name, garbage := range map[string]string{
		"negative size":  "\xff\xff\xff\xff",
		"oversized":      "\x7f\x00\x00\x00",
		"short header":   "\x00\x00\x00\x02\x00\x0c",
		"unknown key":    "\x00\x00\x00\x0a\x7f\x00\x00\x00\x00\x00\x00\x01\xff\xff",
		"malformed body": "\x00\x00\x00\x0b\x00\x0c\x00\x00\x00\x00\x00\x01\xff\xff\x09",
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair()
			conn := p.network.Dial(p.client, p.peer.Address(), func() {})
			p.send("sound")
			p.RunFor(time.Second)
			conn.Write([]byte(garbage))
			p.RunFor(time.Second)
			_, err := conn.Read()
			require.Error(t, err)
			require.True(t, p.peer.Ready())
			require.Equal(t, []string{"sound"}, p.groups)
		})
	}
}

func TestBackoffDoublesUpToItsMaximum(t *testing.T) {
	backoff, random := wire.Backoff{First: 100 * time.Millisecond, Max: time.Second}, sim.NewRand(1, "")
	for failures, want := range []time.Duration{100, 200, 400, 800, 1000, 1000} {
		wait := backoff.After(failures, random)
		require.InEpsilon(t, want*time.Millisecond, wait, 0.2)
		require.LessOrEqual(t, wait, backoff.Max)
	}
}
