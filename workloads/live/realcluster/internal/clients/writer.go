package clients

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/internal/franz"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// writer is a producer whose sends go into the history. One goroutine at a time may use it.
type writer struct {
	*client
	acks   history.Acks
	random *sim.Rand

	// The journal's lock guards these, which tell of the sends since the latest flush.
	failed  []history.PartitionID
	failure error
	// refreshAt is when it may next ask for metadata. The journal's lock guards it too.
	refreshAt time.Duration
}

func newWriter(rig *Rig, name string, settings config.Producer) *writer {
	w := &writer{client: rig.connect(franz.Producer(settings)), acks: history.Acks(settings.Acks), random: sim.NewRand(rig.Seed, name)}
	w.enrol(name)
	return w
}

// sendTo writes a new record to the partition of its key or, without keys, to any.
func (w *writer) sendTo(topic scenario.Topic) history.RecordID {
	record := newRecord(w.random, w.rig.Scenario.Workload)
	index := w.random.Int(topic.Partitions)
	if record.Key != nil {
		index = kgo.StickyKeyPartitioner(nil).ForTopic(topic.Name).Partition(record, topic.Partitions)
	}
	return w.submit(record, w.rig.partitionID(topic.Name, index))
}

func (w *writer) send(partition history.PartitionID) {
	w.submit(newRecord(w.random, w.rig.Scenario.Workload), partition)
}

func (w *writer) submit(record *kgo.Record, partition history.PartitionID) (id history.RecordID) {
	record.Topic, record.Partition = w.rig.partitions[partition].Topic, w.rig.partitions[partition].Index
	w.record(func(r *history.Recorder) {
		stamp(record, r.NextRecord())
		id = r.Send(w.id, partition, checksumOf(record), w.acks)
	})
	w.Produce(w.rig.ctx, record, func(record *kgo.Record, err error) {
		w.rig.note(err)
		w.record(func(r *history.Recorder) {
			switch {
			case err != nil:
				// franz-go tells of the last attempt only, and fails a partition's other records with the same error.
				r.SendInfo(id, partition, err.Error())
				w.failed, w.failure = append(w.failed, partition), err
				w.lookForLeaders()
			case w.acks == history.AcksNone:
				r.SendOK(id, partition, history.NoOffset)
			default:
				r.SendOK(id, partition, record.Offset)
			}
		})
	})
	return id
}

// lookForLeaders does what Java's producer does after a failed send. Without
// retries, franz-go would keep sending to a dead leader.
func (w *writer) lookForLeaders() {
	if now := w.rig.Elapsed(); now >= w.refreshAt {
		w.refreshAt = now + retryPause
		w.ForceMetadataRefresh()
	}
}

// flush waits for all outcomes, and returns the partitions that failed with one of their errors.
func (w *writer) flush(ctx context.Context) (failed []history.PartitionID, failure error) {
	if err := w.Flush(ctx); err != nil {
		return nil, err
	}
	w.record(func(*history.Recorder) { failed, failure, w.failed, w.failure = w.failed, w.failure, nil, nil })
	return failed, failure
}

// touch sends one record to each partition, and flushes.
func (w *writer) touch(ctx context.Context, partitions []history.PartitionID) ([]history.PartitionID, error) {
	for _, partition := range partitions {
		w.send(partition)
	}
	return w.flush(ctx)
}

// insist reports whether each partition has taken a write by the deadline.
func (w *writer) insist(partitions []history.PartitionID, deadline time.Duration) bool {
	ctx, cancel := w.rig.Until(w.rig.ctx, deadline)
	defer cancel()
	for {
		failed, err := w.touch(ctx, partitions)
		if partitions = failed; err == nil || !Sleep(ctx, 10*retryPause) {
			return err == nil
		}
	}
}

// pace calls act at random moments, gap apart on average, until the end. The
// load is open: after a stall it does what came due meanwhile.
func (r *Rig) pace(random *sim.Rand, gap, end time.Duration, act func()) {
	for due := r.Elapsed() + random.Between(0, gap); max(due, r.Elapsed()) < end; due += random.Between(0, 2*gap) {
		if !Sleep(r.ctx, due-r.Elapsed()) {
			return
		}
		act()
	}
}
