package sim_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/sim"
)

func newProcess(t *testing.T) (*sim.World, *sim.Process) {
	world := sim.NewWorld(1)
	t.Cleanup(world.Close)
	return world, world.NewMachine("machine", "rack").Start("process")
}

func TestTimersFireByTimeAndThenInTheOrderSet(t *testing.T) {
	type setting struct {
		timer int
		due   time.Duration
	}
	rapid.Check(t, func(t *rapid.T) {
		world := sim.NewWorld(1)
		var want, fired []setting
		timers := make([]*sim.Timer, 20)
		for i := range timers {
			timers[i] = world.NewTimer(func() { fired = append(fired, setting{i, world.Now()}) })
		}
		for range rapid.IntRange(0, 100).Draw(t, "operations") {
			i := rapid.IntRange(0, len(timers)-1).Draw(t, "timer")
			want = slices.DeleteFunc(want, func(s setting) bool { return s.timer == i })
			if due := time.Duration(rapid.IntRange(-3, 10).Draw(t, "due")); due < 0 {
				timers[i].Stop()
			} else {
				timers[i].Reset(due)
				want = append(want, setting{i, due})
			}
		}
		world.RunUntil(10)
		slices.SortStableFunc(want, func(a, b setting) int { return cmp.Compare(a.due, b.due) })
		require.True(t, slices.Equal(want, fired), "want %v, got %v", want, fired)
		require.Equal(t, sim.Never, world.NextEventTime())
	})
}

func TestPauseHoldsTimersAndKeepsTheirOrder(t *testing.T) {
	world, process := newProcess(t)
	var fired []string
	note := func(name string) func() { return func() { fired = append(fired, name+" at "+world.Now().String()) } }
	process.After(3*time.Second, note("third"))
	process.After(time.Second, note("first"))
	stopped := process.After(2*time.Second, note("stopped while held"))
	world.After(time.Second, note("device"))

	process.Machine().Pause()
	world.RunFor(5 * time.Second)
	stopped.Stop()
	process.Machine().Resume()
	world.RunFor(time.Second)
	require.Equal(t, []string{"device at 1s", "first at 5s", "third at 5s"}, fired)
}

func TestPausedProcessLeavesItsNeighbourRunning(t *testing.T) {
	world, paused := newProcess(t)
	fired := map[string]time.Duration{}
	paused.After(time.Second, func() { fired["paused"] = world.Now() })
	paused.Machine().Start("neighbour").After(2*time.Second, func() { fired["neighbour"] = world.Now() })
	paused.Pause()
	world.After(5*time.Second, paused.Resume)
	world.RunFor(time.Minute)
	require.Equal(t, map[string]time.Duration{"neighbour": 2 * time.Second, "paused": 5 * time.Second}, fired)
}

func TestWorkQueuesForTheCPU(t *testing.T) {
	world, process := newProcess(t)
	var started []time.Duration
	for range 3 {
		process.After(0, func() {
			started = append(started, world.Now())
			process.Spend(time.Millisecond)
		})
	}
	world.RunFor(time.Second)
	require.Equal(t, []time.Duration{0, time.Millisecond, 2 * time.Millisecond}, started)
}

func TestKillUnwindsTasksAndSilencesTimers(t *testing.T) {
	world, process := newProcess(t)
	var steps []string
	process.After(2*time.Second, func() { steps = append(steps, "timer") })
	process.Go(func() {
		defer func() {
			steps = append(steps, "deferred")
			process.Sleep(time.Second)
			steps = append(steps, "slept while dead")
		}()
		process.Sleep(time.Minute)
		steps = append(steps, "woke")
	})
	world.RunFor(time.Second)
	process.Machine().PowerOff()
	world.RunFor(time.Hour)
	require.Equal(t, []string{"deferred"}, steps)
	require.False(t, process.Alive())
}

func TestTaskThatKillsItsProcessStopsAtItsNextBlock(t *testing.T) {
	world, process := newProcess(t)
	survived := false
	process.Go(func() {
		process.Kill()
		process.Sleep(time.Second)
		survived = true
	})
	world.RunFor(time.Minute)
	require.False(t, survived)
}

func TestWaitEndsOnItsSignalOrItsDeadline(t *testing.T) {
	world, process := newProcess(t)
	var signal sim.Signal
	var notified []bool
	process.Go(func() {
		notified = append(notified, process.Wait(&signal, 5*time.Second), process.Wait(&signal, 5*time.Second))
		process.Sleep(time.Minute)
		notified = nil
	})
	world.After(time.Second, signal.Notify)
	world.After(10*time.Second, signal.Notify) // must not cut the sleep short
	world.RunFor(time.Minute)
	require.Equal(t, []bool{true, false}, notified)
}

func TestPanicInATaskReachesTheLoopWithItsStack(t *testing.T) {
	world, process := newProcess(t)
	process.Go(func() { panic("boom") })
	defer func() { require.ErrorContains(t, recover().(error), "TestPanicInATask") }()
	world.RunFor(time.Second)
}

func TestWallClockSkewsAndDrifts(t *testing.T) {
	world, process := newProcess(t)
	start := process.WallMillis()
	process.Machine().SetClock(-3*time.Second, 1000)
	world.RunFor(100 * time.Second)
	require.Equal(t, int64(100_000-3000+100), process.WallMillis()-start)
}

func TestRandomStreamsDependOnSeedAndNameAlone(t *testing.T) {
	first := sim.NewRand(7, "disk").Uint64()
	world := sim.NewWorld(7)
	world.Rand("network").Uint64()
	require.Equal(t, first, world.Rand("disk").Uint64())
	require.NotEqual(t, first, sim.NewRand(8, "disk").Uint64())
	require.NotEqual(t, first, sim.NewRand(7, "network").Uint64())
}

func TestDrawsStayInTheirBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := sim.NewRand(rapid.Uint64().Draw(t, "seed"), "")
		limit := rapid.IntRange(1, 5).Draw(t, "limit")
		latency := sim.Latency{Base: 10, Jitter: 5, Tail: 100}
		for range 100 {
			require.Less(t, random.Int(limit), limit)
			delay := latency.Draw(random)
			require.True(t, 10 <= delay && delay <= 15+6400)
		}
	})
}

func TestTraceCoversTimePlaceAndContentButNotOrder(t *testing.T) {
	hash := func(at time.Duration, place uint64, contents ...string) uint64 {
		world := sim.NewWorld(1)
		world.RunUntil(at)
		for _, content := range contents {
			world.Trace(place, []byte(content))
		}
		return world.TraceHash()
	}
	require.Equal(t, hash(1, 1, "a", "b"), hash(1, 1, "b", "a"))
	require.NotEqual(t, hash(1, 1, "a"), hash(2, 1, "a"))
	require.NotEqual(t, hash(1, 1, "a"), hash(1, 2, "a"))
	require.NotEqual(t, hash(1, 1, "a"), hash(1, 1, "b"))
}
