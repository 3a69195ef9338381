package processor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/bench/internal/processor"
)

// toil gives a thread one job after another, and counts them.
func toil(thread *processor.Thread, cost time.Duration) *int {
	count := new(int)
	var again func()
	again = func() {
		*count++
		thread.Do(cost, again)
	}
	thread.Do(cost, again)
	return count
}

func TestThreadsShareTheCoresAndUseOneEach(t *testing.T) {
	for _, c := range []struct{ cores, threads, jobsEach int }{{1, 1, 10_000}, {4, 1, 10_000}, {2, 2, 10_000}, {2, 4, 5_000}, {1, 4, 2_500}} {
		world := sim.NewWorld(1)
		p := processor.New(world, "machine", c.cores, 0)
		var counts []*int
		for range c.threads {
			counts = append(counts, toil(p.NewThread(), 100*time.Microsecond))
		}
		world.RunFor(time.Second)
		for _, count := range counts {
			assert.InEpsilon(t, c.jobsEach, *count, 0.03, "%+v", c)
		}
	}
}

func TestAThreadPaysToWakeOnlyAfterItHasSlept(t *testing.T) {
	const cost = 100 * time.Microsecond
	world := sim.NewWorld(1)
	p := processor.New(world, "machine", 3, cost)
	kept, handed := toil(p.NewThread(), cost), 0
	pair := [2]*processor.Thread{p.NewThread(), p.NewThread()}
	var handOver func()
	handOver = func() {
		handed++
		pair[handed%2].Do(cost, handOver)
	}
	handOver()
	world.RunFor(time.Second)
	assert.InEpsilon(t, 10_000, *kept, 0.02)
	assert.InEpsilon(t, 5_000, handed, 0.02)
}

func TestThenWaitsOnlyForTheJobsBeforeIt(t *testing.T) {
	world := sim.NewWorld(1)
	thread := processor.New(world, "machine", 1, 0).NewThread()
	var order []string
	note := func(word string) func() { return func() { order = append(order, word) } }
	thread.Then(note("idle"))
	thread.Do(time.Millisecond, note("first job"))
	thread.Then(note("between"))
	thread.Do(time.Millisecond, note("second job"))
	assert.Equal(t, []string{"idle"}, order)
	world.RunFor(time.Second)
	assert.Equal(t, []string{"idle", "first job", "between", "second job"}, order)
}

func TestAStallHoldsItsThreadButNoCore(t *testing.T) {
	world := sim.NewWorld(1)
	p := processor.New(world, "machine", 1, 0)
	stalled := p.NewThread()
	stalled.Do(time.Microsecond, nil)
	stalled.WaitUntil(time.Second)
	late, other := toil(stalled, time.Millisecond), toil(p.NewThread(), time.Millisecond)
	world.RunFor(time.Second)
	assert.Zero(t, *late)
	assert.InEpsilon(t, 1000, *other, 0.05)
	world.RunFor(time.Second)
	assert.InEpsilon(t, 500, *late, 0.1)
}

func TestAThreadThatGetsItsNextJobAnInstantLaterStillTakesTurns(t *testing.T) {
	world := sim.NewWorld(1)
	p := processor.New(world, "machine", 1, 0)
	thread, count := p.NewThread(), 0
	var again *sim.Timer
	again = world.NewTimer(func() {
		count++
		thread.Do(time.Millisecond, func() { again.Reset(0) })
	})
	again.Reset(0)
	other := toil(p.NewThread(), time.Millisecond)
	world.RunFor(time.Second)
	assert.InEpsilon(t, 500, count, 0.1)
	assert.InEpsilon(t, 500, *other, 0.1)
}
