package program

import (
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// writer is a producer whose sends go into the history. It never sends a record twice.
type writer struct {
	rig      *Rig
	process  *sim.Process
	producer *client.Producer
	name     history.Process
	acks     history.Acks
	random   *sim.Rand
	payloads *payloads
}

func newWriter(rig *Rig, host *client.Host, name string, settings config.Producer) (*writer, error) {
	settings.ClientID = name // so that the brokers' events can be matched with the history
	producer, err := client.NewProducer(host, settings)
	if err != nil {
		return nil, err
	}
	workload, random := rig.Scenario.Workload, host.Process.Rand(name)
	return &writer{
		rig: rig, process: host.Process, producer: producer, name: rig.Recorder.Process(name),
		acks: history.Acks(settings.Acks), random: random, payloads: newPayloads(random, workload.Keys, workload.RecordSize),
	}, nil
}

// send writes a new record. The partition may be nil, and so may done.
func (w *writer) send(topic string, partition *int32, done func(error)) {
	recorder := w.rig.Recorder
	record := w.payloads.next(topic, recorder.NextRecord())
	record.Partition = partition
	id := recorder.Send(w.name, history.NoPartition, checksumOf(record.Key, record.Value, record.Headers), w.acks)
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
	case client.MaybeWritten(err):
		recorder.SendInfo(id, partition, err.Error())
	default:
		recorder.SendFail(id, partition, err.Error())
	}
}

// offer sends at random moments, gap apart on average, until the end. The load
// is open: after a stall it sends what came due meanwhile.
func (w *writer) offer(gap, end time.Duration) {
	topics := w.rig.Scenario.Topics
	for due := w.process.Now() + w.random.Between(0, gap); max(due, w.process.Now()) < end; due += w.random.Between(0, 2*gap) {
		if wait := due - w.process.Now(); wait > 0 {
			w.process.Sleep(wait)
		}
		w.send(topics[w.random.Int(len(topics))].Name, nil, nil)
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
	if err := w.producer.Flush(); err != nil {
		return partitions, err
	}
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
