package disk

import (
	"time"

	"github.com/kafsim/kafsim/sim"
)

// pendingSync is a sync on its way to the device, or a process waiting behind
// those. The kernel finishes a sync even if the process that asked has died.
type pendingSync struct {
	due       time.Duration
	node      *inode
	content   snapshot
	journaled uint64
	waiter    *sim.Timer
}

// queueSync charges the bytes to the device's bandwidth, which syncs share,
// and then its latency, in which they overlap.
func (d *Disk) queueSync(sync pendingSync, bytes int) {
	d.busyUntil = max(d.busyUntil, d.world.Now()) + d.profile.Bandwidth.TimeFor(bytes)
	sync.due = d.busyUntil + d.profile.SyncLatency.Draw(d.timing)
	sync.journaled = d.journaled
	d.syncs = append(d.syncs, sync)
	d.scheduleSyncs()
}

func (d *Disk) afterSyncs(waiter *sim.Timer) {
	d.syncs = append(d.syncs, pendingSync{waiter: waiter})
	d.scheduleSyncs()
}

func (d *Disk) scheduleSyncs() {
	if len(d.syncs) > 0 && d.stalls == 0 {
		d.syncTimer.FireBy(d.syncs[0].due)
	}
}

func (d *Disk) finishSyncs() {
	for len(d.syncs) > 0 && d.stalls == 0 && d.syncs[0].due <= d.world.Now() {
		sync := d.syncs[0]
		d.syncs[0] = pendingSync{}
		d.syncs = d.syncs[1:]
		d.commitNames(sync.journaled)
		if sync.node != nil {
			sync.node.persist(sync.content)
		}
		if sync.waiter != nil {
			sync.waiter.Reset(0)
		}
	}
	d.scheduleSyncs()
}
