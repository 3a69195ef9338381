package clients

import (
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// feed has the producers offer records at a steady rate, outside transactions.
type feed struct {
	crew[*writer]
	topics     []scenario.Topic
	partitions []history.PartitionID
}

func newFeed(rig *Rig, topics []scenario.Topic) *feed {
	return &feed{crew: crew[*writer]{rig: rig}, topics: topics, partitions: rig.partitionsOf(topics...)}
}

func (f *feed) Prepare(deadline time.Duration) error {
	settings := f.rig.Scenario.Producer
	settings.TransactionalID = ""
	for number := range f.rig.Scenario.Workload.Producers {
		f.add(newWriter(f.rig, producerName(number), settings))
	}
	if !f.achieve(deadline, func(_ int, w *writer) bool { return w.insist(f.partitions, deadline) }) {
		return f.rig.unready("a write failed")
	}
	return nil
}

func (f *feed) Offer(end time.Duration) {
	gap := time.Second * time.Duration(len(f.workers)) / time.Duration(f.rig.Scenario.Workload.Rate)
	f.start(func(_ int, w *writer) {
		f.rig.pace(w.random, gap, end, func() { w.sendTo(sim.Pick(w.random, f.topics)) })
	})
	f.rig.watchEnds(end)
}

// Settle lets the open sends end, and has each partition take a new write.
func (f *feed) Settle(deadline time.Duration) {
	if !f.achieve(deadline, func(_ int, w *writer) bool {
		_, _ = w.flush(f.rig.ctx) // the history has each outcome
		return true
	}) {
		return
	}
	probes := make([][]history.PartitionID, len(f.workers))
	for i, id := range f.partitions {
		probes[i%len(probes)] = append(probes[i%len(probes)], id)
	}
	f.rig.expectWrites(f.partitions, deadline)
	f.achieve(deadline, func(number int, w *writer) bool { return w.insist(probes[number], deadline) })
}

// seal makes sure that all that was acknowledged is committed: once a write
// with acks=all is acknowledged, so is all before it.
func (f *feed) seal(deadline time.Duration) {
	theirs, settings := f.rig.Scenario.Producer, config.DefaultProducer()
	if theirs.Acks != config.AcksAll {
		settings.RequestBytesMax, settings.BufferMemory, settings.Compression = theirs.RequestBytesMax, theirs.BufferMemory, theirs.Compression
		now := f.rig.Elapsed()
		newWriter(f.rig, "operator", settings).insist(f.partitions, now+(deadline-now)/4)
	}
}

func (r *Rig) expectWrites(partitions []history.PartitionID, deadline time.Duration) {
	r.Record(func(recorder *history.Recorder) {
		for _, id := range partitions {
			recorder.ExpectWrite(id, deadline)
		}
	})
}
