package netsim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/sim"
)

func TestOnlyAWholeBufferThatBothEndsGaveUpIsUsedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		size            int
		kept, tap, anew bool
	}{
		"given up":           {size: 10, anew: true},
		"kept by the writer": {size: 10, kept: true},
		"written in part":    {size: bufferBytes + 1},
		"seen by a tap":      {size: 10, tap: true},
	} {
		world, profile := sim.NewWorld(1), netsim.Datacenter()
		profile.BufferBytes = bufferBytes
		network, process := netsim.New(world, profile), world.NewMachine("a", "rack").Start("p")
		if c.tap {
			network.Tap(func(netsim.Packet) {})
		}
		var far *netsim.Conn
		network.Listen(process, 1, func(conn *netsim.Conn) { far = conn })
		near := network.Dial(process, netsim.Address{Host: "a", Port: 1}, func() {})
		world.RunFor(time.Second)

		buffer := near.Buffer(c.size)[:c.size]
		if c.kept {
			near.Write(buffer)
		} else {
			near.WriteBuffer(buffer)
		}
		world.RunFor(time.Second)
		chunk, err := far.Read()
		require.NoError(t, err)
		require.NotEmpty(t, chunk)
		far.Release()
		assert.Equal(t, c.anew, &near.Buffer(c.size)[:1][0] == &buffer[0], name)
	}
}
