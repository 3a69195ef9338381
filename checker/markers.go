package checker

import "github.com/kafsim/kafsim/node/event"

// decisions follows what transaction coordinators decided, to judge markers by it.
// A coordinator that takes over can find a decision that was never announced, so
// after a load nothing is claimed about a producer's current epoch.
type decisions struct {
	endings   map[ending]bool
	producers map[int64]producerState
	loads     map[event.Partition]int // how often each coordinator's state was rebuilt
}

// ending is a way in which a transaction of one producer epoch may have ended.
type ending struct {
	producerID int64
	epoch      int16
	commit     bool
}

// producerState is as of a producer's latest change.
type producerState struct {
	coordinator event.Partition
	loads       int
	epoch       int16
}

func newDecisions() decisions {
	return decisions{endings: map[ending]bool{}, producers: map[int64]producerState{}, loads: map[event.Partition]int{}}
}

func (d decisions) changed(e event.TransactionChanged) {
	if former, known := d.producers[e.ProducerID]; known && d.reloaded(former) {
		d.endings[ending{e.ProducerID, former.epoch, true}] = true
		d.endings[ending{e.ProducerID, former.epoch, false}] = true
	}
	d.producers[e.ProducerID] = producerState{e.Partition, d.loads[e.Partition], e.ProducerEpoch}
	switch e.State {
	case event.TransactionPrepareCommit, event.TransactionCompleteCommit:
		d.endings[ending{e.ProducerID, e.ProducerEpoch, true}] = true
	case event.TransactionPrepareAbort, event.TransactionCompleteAbort:
		d.endings[ending{e.ProducerID, e.ProducerEpoch, false}] = true
	}
}

func (d decisions) reloaded(producer producerState) bool {
	return d.loads[producer.coordinator] != producer.loads
}

// contradict tells whether only the opposite of a marker was decided for its epoch.
func (d decisions) contradict(e event.MarkerWritten) bool {
	return !d.endings[ending{e.ProducerID, e.ProducerEpoch, e.Commit}] &&
		d.endings[ending{e.ProducerID, e.ProducerEpoch, !e.Commit}] && !d.reloaded(d.producers[e.ProducerID])
}
