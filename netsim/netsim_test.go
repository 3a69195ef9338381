package netsim_test

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

const bufferBytes = 64

// end reads whatever arrives, unless it is deaf, and writes what is queued.
type end struct {
	conn             *netsim.Conn
	unsent, received []byte
	err              error
	deaf             bool
}

func (e *end) pump() {
	e.unsent = e.unsent[e.conn.Write(e.unsent):]
	for !e.deaf && e.conn.Readable() && e.err == nil {
		var chunk []byte
		chunk, e.err = e.conn.Read()
		e.received = append(e.received, chunk...)
	}
}

func (e *end) write(data string) {
	e.unsent = append(e.unsent[:len(e.unsent):len(e.unsent)], data...)
	e.pump()
}

type lab struct {
	*sim.World
	*netsim.Network
	client, server *sim.Process
	out            netsim.Route
	accepted       []*end
}

func newLab(seed uint64) *lab {
	l, profile := &lab{World: sim.NewWorld(seed)}, netsim.Datacenter()
	profile.BufferBytes = bufferBytes
	l.Network = netsim.New(l.World, profile)
	l.client, l.server = l.NewMachine("client", "a").Start("client"), l.NewMachine("server", "b").Start("server")
	l.out = netsim.Route{From: []*sim.Machine{l.client.Machine()}, To: []*sim.Machine{l.server.Machine()}}
	for _, port := range []int{1, 2} {
		l.Listen(l.server, port, func(conn *netsim.Conn) {
			e := &end{conn: conn}
			conn.OnReady(e.pump)
			l.accepted = append(l.accepted, e)
		})
	}
	return l
}

func (l *lab) dial(port int) *end {
	e := &end{}
	e.conn = l.Dial(l.client, netsim.Address{Host: "server", Port: port}, e.pump)
	l.RunFor(time.Second)
	return e
}

func TestStreamsArriveWholeAndInOrderThroughAnyPassingFault(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := newLab(rapid.Uint64().Draw(t, "seed"))
		ends := []*end{l.dial(1), l.accepted[0]}
		routes := []netsim.Route{l.out, l.out.Reverse()}
		var written [2][]byte
		side := rapid.IntRange(0, 1)
		span := rapid.SampledFrom([]time.Duration{100 * time.Microsecond, time.Millisecond, time.Second})
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				i, data := side.Draw(t, "side"), rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(t, "data")
				written[i] = append(written[i], data...)
				ends[i].write(string(data))
			},
			"partition": func(t *rapid.T) { l.After(span.Draw(t, "span"), l.Partition(routes[side.Draw(t, "side")])) },
			"clog":      func(t *rapid.T) { l.After(span.Draw(t, "span"), l.Clog(routes[side.Draw(t, "side")])) },
			"pause": func(t *rapid.T) {
				l.server.Machine().Pause()
				l.After(span.Draw(t, "span"), l.server.Machine().Resume)
			},
			"wait": func(t *rapid.T) { l.RunFor(span.Draw(t, "span")) },
			"": func(t *rapid.T) {
				for i, e := range ends {
					require.True(t, bytes.HasPrefix(written[i], ends[1-i].received))
					require.LessOrEqual(t, len(written[i])-len(e.unsent)-len(ends[1-i].received), bufferBytes)
				}
			},
		})
		l.RunFor(10 * time.Minute)
		require.Equal(t, string(written[0]), string(ends[1].received))
		require.Equal(t, string(written[1]), string(ends[0].received))
	})
}

func TestReaderThatStopsHoldsTheWriterBack(t *testing.T) {
	l := newLab(1)
	near, far := l.dial(1), l.accepted[0]
	far.deaf = true
	near.write(string(make([]byte, 1000)))
	l.RunFor(time.Minute)
	require.Len(t, near.unsent, 1000-bufferBytes)

	far.deaf = false
	far.pump()
	l.RunFor(time.Minute)
	require.Len(t, far.received, 1000)
}

func TestRequestArrivesAfterItsRetry(t *testing.T) {
	l := newLab(1)
	first := l.dial(1)
	heal := l.Partition(l.out, l.out.Reverse())
	first.write("request")
	l.RunFor(30 * time.Second)
	first.conn.Close()
	heal()
	l.dial(1).write("retry")
	l.RunFor(time.Second)
	require.Equal(t, "retry", string(l.accepted[1].received))
	require.Empty(t, l.accepted[0].received, "its next retransmission is not due yet")

	l.RunFor(time.Minute)
	require.Equal(t, "request", string(l.accepted[0].received))
	require.Equal(t, io.EOF, l.accepted[0].err)
}

func TestClogReleasesAtOnceAndCanHitOnePortOneWay(t *testing.T) {
	l := newLab(1)
	hit, spared := l.dial(1), l.dial(2)
	l.out.Port = 1
	release := l.Clog(l.out)
	hit.write("held")
	spared.write("free")
	l.accepted[0].write("back")
	l.RunFor(time.Hour)
	require.Equal(t, []string{"", "free", "back"}, []string{string(l.accepted[0].received), string(l.accepted[1].received), string(hit.received)})

	release()
	l.RunFor(0)
	require.Equal(t, "held", string(l.accepted[0].received))
}

func TestDialIsRefusedWithoutAListener(t *testing.T) {
	require.Equal(t, netsim.ErrRefused, newLab(1).dial(3).err)
}

func TestCrashClosesSocketsButPowerLossIsSilent(t *testing.T) {
	l := newLab(1)
	near := l.dial(1)
	l.server.Kill()
	l.RunFor(time.Second)
	require.Equal(t, io.EOF, near.err)

	l = newLab(1)
	near = l.dial(1)
	l.server.Machine().PowerOff()
	near.write("anyone?")
	l.RunFor(10 * time.Second)
	require.NoError(t, near.err)
	l.server.Machine().PowerOn()
	l.RunFor(10 * time.Second)
	require.Equal(t, netsim.ErrReset, near.err)
}

func TestResetSeenByOneEndReachesTheOtherWhenItSends(t *testing.T) {
	l := newLab(1)
	near, far := l.dial(1), l.accepted[0]
	require.Equal(t, 1, l.Reset(l.out, false))
	l.RunFor(time.Minute)
	require.Equal(t, netsim.ErrReset, near.err)
	require.NoError(t, far.err)

	far.write("answer")
	l.RunFor(time.Second)
	require.Equal(t, netsim.ErrReset, far.err)
}

func TestResetSeenByBothEndsLosesWhatIsInFlight(t *testing.T) {
	l := newLab(1)
	near, far := l.dial(1), l.accepted[0]
	near.write("lost")
	l.Reset(l.out, true)
	l.RunFor(time.Second)
	require.Equal(t, []error{netsim.ErrReset, netsim.ErrReset}, []error{near.err, far.err})
	require.Empty(t, far.received)
}

func TestHalfOpenConnectionHangsUntilTCPGivesUp(t *testing.T) {
	l := newLab(1)
	near := l.dial(1)
	require.Equal(t, 1, l.Sever(l.out))
	near.write("into the void")
	require.True(t, l.dial(1).conn.Established())
	l.RunFor(10 * time.Minute)
	require.NoError(t, near.err)
	l.RunFor(10 * time.Minute)
	require.Equal(t, netsim.ErrTimedOut, near.err)
	require.Empty(t, l.accepted[0].received)
}
