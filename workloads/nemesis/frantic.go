package nemesis

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/sim"
)

// franticTempo is how much shorter faults are under Frantic, to suit timeouts of a second or two.
const franticTempo = 4

// frenzy draws bursts. Deep bugs need several things to go wrong within one
// timeout, and a cluster that has recovered before that.
func (d *drawer) frenzy() {
	gap := sim.Pick(d.random, []time.Duration{time.Second, 2 * time.Second, 4 * time.Second})
	gap = max(min(gap, d.duration/2), d.duration/faultsMax*burstMax)
	d.triggers = favour(d.random, d.triggers, 5)
	d.requests = favour(d.random, d.stage.requests(), 5)
	for at := d.between(0, gap); at < Duration(d.duration); at += d.between(gap/2, gap*3/2) {
		width := sim.Pick(d.random, []time.Duration{10 * time.Millisecond, 300 * time.Millisecond, 2 * time.Second})
		for range 1 + d.random.Int(burstMax) {
			if start := at + d.between(0, width); start < Duration(d.duration) {
				d.add(d.scattered(start))
			}
		}
	}
}

const burstMax = 5

// favour keeps between one and countMax of the items.
func favour[T any](random *sim.Rand, items []T, countMax int) []T {
	items = slices.Clone(items)
	sim.Shuffle(random, items)
	return items[:1+random.Int(min(len(items), countMax))]
}

// requests lists the types of request that the cluster and its clients send.
func (s Stage) requests() []string {
	requests := []string{"Produce", "Fetch", "Metadata", "AlterPartition", "BrokerHeartbeat", "BrokerRegistration"}
	if s.Groups {
		requests = append(requests, "JoinGroup", "SyncGroup", "Heartbeat", "ConsumerGroupHeartbeat", "OffsetCommit", "OffsetFetch")
	}
	if s.Transactions {
		requests = append(requests, "InitProducerID", "AddPartitionsToTxn", "EndTxn", "WriteTxnMarkers")
	}
	if s.Groups && s.Transactions {
		requests = append(requests, "TxnOffsetCommit")
	}
	return requests
}

// Detours lists what a fault of the kind Detour can name.
func Detours() []string {
	var names []string
	for _, detour := range rare.Detours() {
		names = append(names, string(detour))
	}
	return names
}
