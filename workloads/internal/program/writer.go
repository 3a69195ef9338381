package program

import (
	"errors"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// writer is a producer whose sends go into the history.
type writer struct {
	*instance
	rig      *Rig
	producer *client.Producer
	id       history.Process
	acks     history.Acks
	random   *sim.Rand
	payloads *payloads
	cleanup  cleanup
	warmth   map[string][]warmth // by topic and partition
	lazy     bool                // its own records warm the partitions up
}

func newWriter(i *instance, settings config.Producer) *writer {
	settings.ClientID = i.name // so that the brokers' events can be matched with the history
	producer, err := client.NewProducer(i.host, settings)
	must(err)
	rig, random := i.application.rig, i.process.Rand(i.name)
	workload := rig.Scenario.Workload
	payloads := newPayloads(random, workload.Keys, workload.RecordSize)
	payloads.frame = rig.frame
	return &writer{
		instance: i, rig: rig, producer: producer, id: i.enrol(), acks: history.Acks(settings.Acks),
		random: random, payloads: payloads, warmth: map[string][]warmth{},
		cleanup: declareCleanup(rig),
	}
}

// send writes a new record. The partition may be nil, and so may done.
func (w *writer) send(topic string, partition *int32, done func(error)) {
	record := w.payloads.next(topic, w.rig.Recorder.NextRecord())
	record.Partition = partition
	w.sendRecord(record, done)
}

// sendRecord writes a record that carries the recorder's next identity.
func (w *writer) sendRecord(record client.Record, done func(error)) {
	if w.lazy {
		record.Partition, done = w.warmWith(record, done)
	}
	w.submit(w.rig.Recorder.Send(w.id, history.NoPartition, checksumOf(record.Key, record.Value, record.Headers), w.acks), record, done)
}

// submit hands the producer a record whose send the history already has.
func (w *writer) submit(id history.RecordID, record client.Record, done func(error)) {
	w.cleanup.sending(id, &record, w.process.WallMillis())
	complete := func(receipt client.Receipt, err error) {
		w.record(id, receipt, err)
		if done != nil {
			done(err)
		}
	}
	if err := w.producer.Send(record, complete); err != nil {
		complete(client.Receipt{Partition: client.Partition{Index: -1}}, err)
	}
}

func (w *writer) record(id history.RecordID, receipt client.Receipt, err error) {
	recorder, partition := w.rig.Recorder, history.NoPartition
	if receipt.Partition.Index >= 0 {
		partition = recorder.Partition(receipt.Partition)
	}
	switch {
	case err == nil:
		recorder.SendOK(id, partition, receipt.Offset)
		w.cleanup.acknowledged(id, receipt)
	case client.MaybeWritten(err):
		recorder.SendInfo(id, partition, err.Error())
	default:
		recorder.SendFail(id, partition, err.Error())
	}
}

// pauseIfImpatient lets time pass before a call is repeated, if max.block.ms has not.
func (w *writer) pauseIfImpatient() {
	if rest := retryPause - w.rig.Scenario.Producer.BlockMax; rest > 0 {
		w.process.Sleep(rest)
	}
}

// awaitMetadata waits to know a topic, however short max.block.ms is.
func (w *writer) awaitMetadata(topic string) {
	for ; ; w.pauseIfImpatient() {
		if _, err := w.producer.PartitionsFor(topic); !errors.Is(err, client.ErrTimedOut) {
			return
		}
	}
}

// touch sends one record to each partition, waits for all outcomes, and
// returns the partitions that failed with one of their errors.
func (w *writer) touch(partitions []client.Partition) (failed []client.Partition, cause error) {
	for _, partition := range partitions {
		w.send(partition.Topic, &partition.Index, func(err error) {
			if err != nil {
				failed, cause = append(failed, partition), err
			}
		})
	}
	must(w.producer.Flush())
	return failed, cause
}

// insist touches the partitions until each has taken a write or the deadline has passed.
func (w *writer) insist(partitions []client.Partition, deadline time.Duration) {
	for {
		if partitions, _ = w.touch(partitions); len(partitions) == 0 || w.process.Now() >= deadline {
			return
		}
		w.process.Sleep(10 * retryPause)
	}
}

// pace calls act at random moments, gap apart on average, until the end or a
// stop. The load is open: after a stall it does what came due meanwhile.
func (w *writer) pace(gap, end time.Duration, act func()) {
	for due := w.process.Now() + w.random.Between(0, gap); max(due, w.process.Now()) < end && !w.stopping; due += w.random.Between(0, 2*gap) {
		if wait := due - w.process.Now(); wait > 0 {
			w.process.Sleep(wait)
		}
		act()
	}
}
