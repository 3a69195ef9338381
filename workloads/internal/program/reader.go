package program

import (
	"errors"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

const pollTimeout = time.Second

// reader is a consumer whose polls and moves go into the history.
type reader struct {
	rig       *Rig
	process   *sim.Process
	consumer  *client.Consumer
	name      history.Process
	reads     []history.Read
	positions []int64 // by history.PartitionID; -1 before the first
}

func newReader(rig *Rig, host *client.Host, name string, settings config.Consumer) (*reader, error) {
	settings.ClientID = name
	consumer, err := client.NewConsumer(host, settings)
	if err != nil {
		return nil, err
	}
	r := &reader{rig: rig, process: host.Process, consumer: consumer, name: rig.Recorder.Process(name)}
	consumer.OnReset(r.noteReset)
	return r, nil
}

// assignAll has the consumer read every partition, from where auto.offset.reset says.
func (r *reader) assignAll() error {
	ids := make([]history.PartitionID, len(r.rig.Partitions))
	for i, partition := range r.rig.Partitions {
		ids[i] = r.rig.Recorder.Partition(partition)
	}
	r.positions = slices.Repeat([]int64{-1}, int(slices.Max(ids))+1)
	r.rig.Recorder.Assign(r.name, ids...)
	return r.consumer.Assign(r.rig.Partitions...)
}

func (r *reader) noteReset(reset client.Reset) {
	recorder := r.rig.Recorder
	partition := recorder.Partition(reset.Partition)
	r.positions[partition] = reset.To
	switch reset.Reason {
	case client.ResetInitial, client.ResetRequested:
		recorder.Seek(r.name, partition, reset.To)
	case client.ResetTruncated:
		recorder.ResetTruncated(r.name, partition, reset.To)
	default:
		recorder.ResetOutOfRange(r.name, partition, reset.To)
	}
}

func (r *reader) poll() {
	recorder := r.rig.Recorder
	invoked := recorder.Now()
	records, err := r.consumer.Poll(pollTimeout)
	if err != nil {
		r.recover(invoked, err)
		return
	}
	r.reads = r.reads[:0]
	var partition history.PartitionID
	for i := range records {
		record := &records[i]
		if i == 0 || record.Partition != records[i-1].Partition {
			partition = recorder.Partition(record.Partition)
		}
		r.positions[partition] = record.Offset + 1
		r.reads = append(r.reads, history.Read{
			Partition: partition, Offset: record.Offset,
			Record: identityOf(record.Headers), Checksum: checksumOf(record.Key, record.Value, record.Headers),
		})
	}
	recorder.Poll(r.name, invoked, r.reads)
}

// recover does what a careful application does about a failed poll.
func (r *reader) recover(invoked history.Instant, err error) {
	failure, ok := errors.AsType[*client.PartitionError](err)
	switch {
	case !ok:
		r.process.Sleep(retryPause)
	case errors.Is(err, client.ErrCorrupt):
		r.rig.Recorder.PollCorrupt(r.name, invoked, r.rig.Recorder.Partition(failure.Partition), failure.Offset)
		r.seek(failure.Partition, failure.Offset+1)
	case errors.Is(err, client.ErrTruncated):
		r.seek(failure.Partition, failure.Divergence)
	default:
		r.process.Sleep(retryPause)
		sim.Assert(r.consumer.SeekToBeginning(failure.Partition) == nil, "a partition that was polled is assigned")
	}
}

func (r *reader) seek(partition client.Partition, offset int64) {
	id := r.rig.Recorder.Partition(partition)
	r.positions[id] = offset
	r.rig.Recorder.Seek(r.name, id, offset)
	sim.Assert(r.consumer.Seek(partition, offset) == nil, "a partition that was polled is assigned")
}

// reached reports whether the consumer stands at or beyond the offsets, given by history.PartitionID.
func (r *reader) reached(ends []int64) bool {
	for partition, end := range ends {
		if r.positions[partition] < end {
			return false
		}
	}
	return true
}

// endOffset asks for a partition's high watermark, and reports whether it got an answer.
func (r *reader) endOffset(partition client.Partition) (int64, bool) {
	recorder := r.rig.Recorder
	invoked := recorder.Now()
	ends, err := r.consumer.HighWatermarks(partition)
	if err != nil {
		return 0, false
	}
	recorder.EndOffset(r.name, invoked, recorder.Partition(partition), ends[0].Offset, ends[0].LeaderEpoch)
	return ends[0].Offset, true
}
