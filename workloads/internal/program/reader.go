package program

import (
	"errors"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

const pollTimeout = time.Second

// reader is a consumer whose polls and moves go into the history.
type reader struct {
	*instance
	rig       *Rig
	consumer  *client.Consumer
	id        history.Process
	reads     []history.Read // of the latest poll, one for each of its records
	positions []int64        // by history.PartitionID; -1 where there is none
	failure   error          // of the latest poll, unless it was about one partition
}

func newReader(i *instance, settings config.Consumer) *reader {
	settings.ClientID = i.name
	consumer, err := client.NewConsumer(i.host, settings)
	must(err)
	r := &reader{instance: i, rig: i.application.rig, consumer: consumer, id: i.enrol()}
	if settings.Isolation == config.ReadCommitted {
		r.rig.Recorder.SetIsolation(r.id, history.ReadCommitted)
	}
	consumer.OnReset(r.noteReset)
	return r
}

// assign has the consumer read the partitions. A new one begins where auto.offset.reset says.
func (r *reader) assign(partitions []client.Partition) {
	r.rig.Recorder.Assign(r.id, r.idsOf(partitions...)...)
	must(r.consumer.Assign(partitions...))
}

func (r *reader) idsOf(partitions ...client.Partition) []history.PartitionID {
	ids := make([]history.PartitionID, len(partitions))
	for i, partition := range partitions {
		ids[i] = r.idOf(partition)
	}
	return ids
}

func (r *reader) idOf(partition client.Partition) history.PartitionID {
	id := r.rig.Recorder.Partition(partition)
	for len(r.positions) <= int(id) {
		r.positions = append(r.positions, -1)
	}
	return id
}

func (r *reader) noteReset(reset client.Reset) {
	recorder := r.rig.Recorder
	partition := r.idOf(reset.Partition)
	r.positions[partition] = reset.To
	switch reset.Reason {
	case client.ResetInitial, client.ResetRequested, client.ResetCommitted, client.ResetUncommitted:
		recorder.Seek(r.id, partition, reset.To)
	case client.ResetTruncated:
		recorder.ResetTruncated(r.id, partition, reset.To)
	default:
		recorder.ResetOutOfRange(r.id, partition, reset.To)
	}
}

func (r *reader) poll() []client.ConsumerRecord { return r.pollFor(pollTimeout) }

// pollFor returns the records of one poll, and deals with its error.
func (r *reader) pollFor(timeout time.Duration) []client.ConsumerRecord {
	recorder := r.rig.Recorder
	invoked := recorder.Now()
	records, err := r.consumer.Poll(timeout)
	if r.reads, r.failure = r.reads[:0], nil; err != nil {
		r.recover(invoked, err)
		return nil
	}
	var partition history.PartitionID
	for i := range records {
		record := &records[i]
		if i == 0 || record.Partition != records[i-1].Partition {
			partition = r.idOf(record.Partition)
		}
		r.positions[partition] = record.Offset + 1
		r.reads = append(r.reads, history.Read{
			Partition: partition, Offset: record.Offset,
			Record: identityOf(record.Headers), Checksum: checksumOf(record.Key, record.Value, record.Headers),
		})
	}
	recorder.Poll(r.id, invoked, r.reads)
	if len(records) == 0 {
		r.notePositions()
	} else if r.rig.polled != nil {
		r.rig.polled(r, records)
	}
	return records
}

// notePositions records the progress that no record shows: past markers, aborted records and gaps.
func (r *reader) notePositions() {
	for _, position := range r.consumer.Positions() {
		if id := r.idOf(position.Partition); position.Offset > r.positions[id] {
			r.positions[id] = position.Offset
			r.rig.Recorder.Position(r.id, id, position.Offset)
		}
	}
}

// recover does what a careful application does about a failed poll.
func (r *reader) recover(invoked history.Instant, err error) {
	failure, ok := errors.AsType[*client.PartitionError](err)
	switch {
	case !ok:
		r.failure = err
		r.process.Sleep(retryPause)
	case errors.Is(err, client.ErrCorrupt):
		r.rig.Recorder.PollCorrupt(r.id, invoked, r.rig.Recorder.Partition(failure.Partition), failure.Offset)
		r.seek(failure.Partition, failure.Offset+1)
	case errors.Is(err, client.ErrTruncated) && failure.Divergence >= 0:
		r.seek(failure.Partition, failure.Divergence)
	default:
		r.process.Sleep(retryPause)
		must(r.consumer.SeekToBeginning(failure.Partition))
	}
}

func (r *reader) seek(partition client.Partition, offset int64) {
	id := r.idOf(partition)
	r.positions[id] = offset
	r.rig.Recorder.Seek(r.id, id, offset)
	must(r.consumer.Seek(partition, offset))
}

// rewind has the records of the latest poll read again.
func (r *reader) rewind(records []client.ConsumerRecord) {
	var rewound []client.Partition
	for _, record := range records {
		if !slices.Contains(rewound, record.Partition) {
			rewound = append(rewound, record.Partition)
			r.seek(record.Partition, record.Offset)
		}
	}
}

// reached reports whether the consumer stands at or beyond the ends.
func (r *reader) reached(ends ...logEnd) bool {
	return !slices.ContainsFunc(ends, func(end logEnd) bool {
		id := r.idOf(end.partition)
		return r.positions[id] < end.offset
	})
}

// endOffset asks for a partition's high watermark, and reports whether it got an answer.
func (r *reader) endOffset(partition client.Partition) (int64, bool) {
	recorder := r.rig.Recorder
	invoked := recorder.Now()
	ends, err := r.consumer.HighWatermarks(partition)
	if err != nil {
		return 0, false
	}
	recorder.EndOffset(r.id, invoked, recorder.Partition(partition), ends[0].Offset, ends[0].LeaderEpoch)
	return ends[0].Offset, true
}
