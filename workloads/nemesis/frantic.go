package nemesis

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/sim"
)

const (
	// franticTempo is how much shorter faults are under Frantic, to suit timeouts of a second or two.
	franticTempo = 4
	burstMax     = 5
)

// frenzy draws the faults of Frantic. A deep bug needs several things to go wrong
// within one timeout. So some requests are slow throughout, which widens the
// windows, and the faults come in bursts, between which the cluster recovers.
func (d *drawer) frenzy() {
	d.favoured = append(favour(d.random, d.permitted, 4), favour(d.random, d.decisive(), 3)...)
	d.windows = favour(d.random, slices.DeleteFunc(windows(), func(w window) bool { return !d.stage.awaits(w.trigger) }), 3)
	d.triggers = favour(d.random, d.triggers, 4)
	if slices.Contains(d.permitted, SlowRequests) {
		for _, lane := range favour(d.random, d.stage.lanes(), 5)[1:] {
			d.add(d.inLane(Fault{Kind: SlowRequests}, lane))
		}
	}
	d.detours()
	if d.random.Percent(20) {
		d.siege()
	}
	gap := sim.Pick(d.random, []time.Duration{time.Second, 2 * time.Second, 3 * time.Second})
	gap = max(min(gap, d.duration/2), d.duration/faultsMax*burstMax)
	for at := d.between(0, gap); at < Duration(d.duration); at += d.between(gap/2, gap*3/2) {
		sim.Pick(d.random, []func(Duration){d.volley, d.stutter, d.ambush, d.ambush})(at)
	}
	d.schedule = slices.DeleteFunc(d.schedule, func(fault Fault) bool { return fault.At >= Duration(d.duration) })
}

// decisive lists the kinds that move leaders, members and ISRs, where they are permitted.
func (d *drawer) decisive() []Kind {
	kinds := slices.DeleteFunc([]Kind{MoveLeader, MoveLeader, Crash, Stop, PowerLoss, Pause, Partition, Detour, DelayRequest}, func(kind Kind) bool {
		return !slices.Contains(d.permitted, kind)
	})
	if len(kinds) == 0 {
		return d.permitted
	}
	return kinds
}

// volley is a few faults that have only their time in common.
func (d *drawer) volley(at Duration) {
	width := d.pickSpan(10*time.Millisecond, 300*time.Millisecond, 2*time.Second)
	for range 1 + d.random.Int(burstMax-1) {
		d.add(d.scattered(at + d.between(0, width)))
	}
}

// stutter is one fault again and again, before the cluster has got over the last.
func (d *drawer) stutter(at Duration) {
	fault, pace := d.scattered(at), d.pickSpan(50*time.Millisecond, 300*time.Millisecond, time.Second)
	for range 2 + d.random.Int(burstMax-1) {
		fault.For = min(fault.For, d.between(time.Millisecond, pace))
		d.add(fault)
		fault.At += fault.For + d.between(time.Millisecond, pace)
	}
}

// detours opens each with a chance of one in four, or twice that if only runs with a coordinator
// can take it, since those are fewer. One that refuses all writes stays open only briefly.
func (d *drawer) detours() {
	for _, detour := range rare.Detours() {
		chance := 25
		if detour == rare.SlowLoad && (d.stage.Groups || d.stage.Transactions) || detour == rare.SkippedSync && d.stage.Groups {
			chance = 50
		}
		if !slices.Contains(d.permitted, Detour) || !d.random.Percent(chance) {
			continue
		}
		fault := Fault{At: d.between(0, d.duration/2), Kind: Detour, Path: string(detour), For: d.span()}
		if detour != rare.ProduceTimeout && d.random.Percent(50) {
			fault.For = 0
		}
		d.add(fault)
	}
}

func (d *drawer) pickSpan(spans ...time.Duration) time.Duration { return sim.Pick(d.random, spans) }

// favour keeps between one and countMax of the items.
func favour[T any](random *sim.Rand, items []T, countMax int) []T {
	items = slices.Clone(items)
	sim.Shuffle(random, items)
	return items[:1+random.Int(min(len(items), countMax))]
}

// lane is a type of request on one listener.
type lane struct{ request, listener string }

// lanes lists those in use. What replication rests on comes twice.
func (s Stage) lanes() []lane {
	lanes := []lane{{"Fetch", DataListener}, {"Fetch", ControllerListener}, {request: "AlterPartition"}}
	lanes = append(lanes, lanes...)
	add := func(used bool, requests ...string) {
		for _, request := range requests {
			if used {
				lanes = append(lanes, lane{request: request})
			}
		}
	}
	add(true, "Produce", "Metadata", "BrokerHeartbeat")
	add(s.Groups, "JoinGroup", "SyncGroup", "Heartbeat", "ConsumerGroupHeartbeat", "OffsetCommit", "OffsetFetch")
	add(s.Transactions, "Produce", "InitProducerID", "AddPartitionsToTxn", "EndTxn", "EndTxn", "WriteTxnMarkers", "WriteTxnMarkers")
	add(s.Groups && s.Transactions, "TxnOffsetCommit")
	return s.inMode(lanes)
}

// inLane aims a fault at the requests of a lane, whoever sends them. Since
// fetches are everywhere, it may take those of one broker.
func (d *drawer) inLane(fault Fault, l lane) Fault {
	fault.Request, fault.Listener, fault.Target, fault.Peers = l.request, l.listener, everyone, everyone
	if l.listener != "" {
		fault.Target = sim.Pick(d.random, []Target{allBrokers, Target(sim.Pick(d.random, d.stage.Brokers))})
	}
	if fault.Kind == SlowRequests {
		fault.Hold = Duration(d.pickSpan(100*time.Millisecond, 600*time.Millisecond, 4*time.Second))
	}
	return fault
}

// Detours lists what a fault of the kind Detour can name.
func Detours() []string {
	var names []string
	for _, detour := range rare.Detours() {
		names = append(names, string(detour))
	}
	return names
}
