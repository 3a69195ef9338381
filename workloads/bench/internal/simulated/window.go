package simulated

import (
	"time"

	"github.com/kafsim/kafsim/workloads/internal/traffic"
)

const (
	warmUpShortest = 200 * time.Millisecond
	// fillTimeMax bounds the wait for a flood to fill the producers' buffers.
	fillTimeMax    = 5 * time.Second
	windowShortest = time.Second
	// A window is long enough for this many records and this many pulses, unless it is heavy before that.
	recordsMin, pulsesMin = 2000, 40
	// heavyBytes is about a second of the simulator's own time, with recordWeight added for each record.
	heavyBytes, recordWeight = 400 << 20, 300
	tick                     = 10 * time.Millisecond
)

func (r *run) roundTrip() time.Duration {
	return 2 * time.Duration(max(r.profile.Network.WithinRack.Base, r.profile.Network.AcrossRacks.Base))
}

// settlingTime lets every follower begin to fetch. One that asked before its leader knew of the topic backs off once.
func (r *run) settlingTime() time.Duration {
	broker := r.Scenario.Broker
	return min(broker.ReplicaFetchBackoff, time.Minute) + min(broker.ReplicaFetchWaitMax, time.Minute) + 8*r.roundTrip()
}

// plannedTimes are the longest that the warm-up and the window take at a given rate.
func (r *run) plannedTimes() (warmUp, window time.Duration) {
	pulse := r.Pulse() + 2*r.roundTrip()
	if window = r.Window; window == 0 {
		window = max(windowShortest, pulsesMin*pulse)
		if r.Rate > 0 {
			window = max(window, min(recordsMin*time.Second/time.Duration(r.Rate), time.Minute))
		}
	}
	return warmUpShortest + 4*pulse, window
}

// measure lets the traffic warm up, and then samples it.
func (r *run) measure() {
	warmUp, window := r.plannedTimes()
	r.pass(warmUp, r.heavy())
	if r.Rate == traffic.Flood {
		buffers := min(r.Scenario.Producer.BufferMemory, heavyBytes) * int64(r.Scenario.Workload.Producers)
		heavy := r.heavy()
		r.pass(fillTimeMax, func() bool { return r.totals.acked*int64(r.RecordSize()) >= buffers || heavy() })
	}
	opened, heavy := r.world.Now(), r.heavy()
	r.sample = traffic.Sample{}
	r.pass(window, func() bool { return r.Window == 0 && heavy() })
	r.sample.Elapsed = r.world.Now() - opened
}

// heavy reports whether much traffic has passed since it was made.
func (r *run) heavy() func() bool {
	before := r.totals.offered
	return func() bool { return (r.totals.offered-before)*int64(r.RecordSize()+recordWeight) >= heavyBytes }
}

// pass sleeps for the length, or until it is enough.
func (r *run) pass(length time.Duration, enough func() bool) {
	for end := r.world.Deadline(length); r.world.Now() < end && !enough(); {
		r.operator.Process.Sleep(min(tick, end-r.world.Now()))
	}
}
