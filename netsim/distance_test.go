package netsim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/sim"
)

func TestConnectionsShareTheLineBetweenTwoSites(t *testing.T) {
	const packetsPerSecond, packetBytes = 10, 100 // with the headers
	l := newLab(1)
	l.Separate(l.out.From, l.out.To, sim.Latency{Base: 200 * time.Millisecond}, packetsPerSecond*packetBytes)
	first, second, message := l.dial(1), l.dial(2), strings.Repeat("x", 34)
	first.write(message)
	second.write(message)

	received := func(after time.Duration) []int {
		l.RunFor(after)
		return []int{len(l.accepted[0].received), len(l.accepted[1].received)}
	}
	require.Equal(t, []int{0, 0}, received(290*time.Millisecond))
	require.Equal(t, []int{34, 0}, received(100*time.Millisecond))
	require.Equal(t, []int{34, 34}, received(20*time.Millisecond))
}
