package netsim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

// slowMeter takes a second for each message.
type slowMeter struct {
	world          *sim.World
	sent, received []int
}

func (m *slowMeter) Send(bytes int, paid func()) {
	m.sent = append(m.sent, bytes)
	m.world.After(time.Second, paid)
}

func (m *slowMeter) Receive(bytes int, paid func()) {
	m.received = append(m.received, bytes)
	m.world.After(time.Second, paid)
}

func TestAMessageIsPaidForOnceAtEachEnd(t *testing.T) {
	l := newLab(1)
	meter := &slowMeter{world: l.World}
	l.Meter(func(netsim.End) netsim.Meter { return meter })
	near := l.dial(1)
	l.RunFor(time.Second)

	message := strings.Repeat("x", 5*bufferBytes+1)
	near.write(message)
	l.RunFor(1999 * time.Millisecond)
	require.Empty(t, l.accepted[0].received)
	l.RunFor(500 * time.Millisecond)
	require.Equal(t, message, string(l.accepted[0].received))

	near.write("more")
	l.RunFor(3 * time.Second)
	require.Equal(t, message+"more", string(l.accepted[0].received))
	require.Equal(t, []int{len(message), 4}, meter.sent)
	require.Equal(t, meter.sent, meter.received)
}

func TestALinkAcrossRacksHasItsOwnBandwidth(t *testing.T) {
	transfer := func(rack string) time.Duration {
		world, profile := sim.NewWorld(1), netsim.Datacenter()
		profile.AcrossRacksBandwidth = 100_000
		network := netsim.New(world, profile)
		far := &end{}
		network.Listen(world.NewMachine("server", rack).Start("server"), 1, func(conn *netsim.Conn) {
			far.conn = conn
			conn.OnReady(far.pump)
		})
		near := &end{unsent: make([]byte, 100_000)}
		near.conn = network.Dial(world.NewMachine("client", "here").Start("client"), netsim.Address{Host: "server", Port: 1}, near.pump)
		for len(far.received) < 100_000 {
			require.True(t, world.Step())
		}
		return world.Now()
	}
	require.Less(t, transfer("here"), 100*time.Millisecond)
	require.InDelta(t, 1, transfer("there").Seconds(), 0.1)
}
