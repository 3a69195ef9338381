package program

import (
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	// deletionGap is the average time between two DeleteRecords requests.
	deletionGap = 1500 * time.Millisecond
	// deletionLagMax is how far such a request stays below an earlier end, so that some cut inside a batch.
	deletionLagMax = 20
	// deletionTimeout lets a request be given up while it is still on its way.
	deletionTimeout = 5 * time.Second
)

func newLifecycle(rig *Rig) Program {
	if rig.Scenario.Workload.Program == scenario.Compaction {
		return newCompaction(rig)
	}
	return retention{newQueue(rig)}
}

// retention is a queue from which the operator also deletes records on request.
type retention struct{ *queue }

func (r retention) Offer(end time.Duration) {
	r.rig.Operator.Process.Go(func() { r.deleteRecords(end) })
	r.queue.Offer(end)
}

// deleteRecords cuts random partitions, whether the consumers have read that far or not.
// If the run is long enough, it spares the records that a producer may still retry.
func (r retention) deleteRecords(end time.Duration) {
	janitor, s := r.rig.operatorInstance("janitor"), r.rig.Scenario
	settings := s.Producer.Client
	settings.ClientID = janitor.name
	admin, err := client.NewAdmin(janitor.host, settings, deletionTimeout)
	must(err)
	process, recorder, topics := janitor.process, r.rig.Recorder, declareCleanup(r.rig).topics
	monitor, random := newMonitor(janitor), process.Rand(janitor.name)
	age := min(s.Producer.DeliveryTimeout, s.Workload.Duration/4)
	for ; process.Now()+age < end; process.Sleep(random.Between(0, 2*deletionGap)) {
		partition := sim.Pick(random, r.rig.Partitions())
		if policy := topics[partition.Topic].CleanupPolicy; policy.Compact && !policy.Delete {
			continue
		}
		if offset, ok := monitor.endOffset(partition); ok {
			before := max(offset-int64(random.Int(1+random.Int(deletionLagMax))), 0)
			process.Go(func() {
				process.Sleep(age)
				recorder.DeleteRecords(monitor.id, recorder.Partition(partition), before)
				_, _ = admin.DeleteRecords(partition, before) // what the brokers did about it is judged, not their answer
			})
		}
	}
}
