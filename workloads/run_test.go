package workloads

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// sabotaged does a run in which harm comes after a second.
func sabotaged(t *testing.T, harm func(*sim.World)) Result {
	t.Helper()
	s, err := scenario.Load(scenario.Reference, scenario.Overrides{Duration: "1s"})
	require.NoError(t, err)
	return run(s, 1, nil, func(running *trial) { running.world.After(time.Second, func() { harm(running.world) }) })
}

func TestAPanicEndsOnlyItsRun(t *testing.T) {
	result := sabotaged(t, func(*sim.World) { panic("on purpose") })
	assert.Equal(t, "kafsim panicked: on purpose", result.Inconclusive)
	assert.Contains(t, result.Stack, t.Name())
}

func TestALivelockEndsOnlyItsRun(t *testing.T) {
	result := sabotaged(t, func(world *sim.World) {
		var timer *sim.Timer
		timer = world.After(0, func() { timer.Reset(0) })
	})
	assert.Contains(t, result.Inconclusive, "a livelock: the clock stands at 1s")
	assert.NotEmpty(t, result.Stack, "which makes a sweep save its case")
}

func TestABrokenInvariantIsABug(t *testing.T) {
	result := sabotaged(t, func(*sim.World) { sim.Assert(false, "all is well") })
	assert.Equal(t, []Finding{{Kind: "assertion", Count: 1, Cause: CauseBug, Witness: "At 1s it was not true that all is well."}}, result.Findings)
}
