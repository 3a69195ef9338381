package clients

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/internal/franz"
)

const pollTimeout = 250 * time.Millisecond

// reader is a consumer whose polls and moves go into the history.
type reader struct {
	*client
	recordsMax int
	assigned   []history.PartitionID // by the application, not by a group
	// positions is guarded by the journal's lock.
	positions map[history.PartitionID]int64
}

// polled is a record that a poll returned.
type polled struct {
	*kgo.Record
	read history.Read
}

// newReader lets options, which may be nil, add what refers to the reader.
func newReader(rig *Rig, name string, settings config.Consumer, options func(*reader) []kgo.Opt) *reader {
	r := &reader{client: &client{rig: rig}, recordsMax: int(settings.PollRecordsMax), positions: map[history.PartitionID]int64{}}
	r.enrol(name)
	if settings.Isolation == config.ReadCommitted {
		r.record(func(recorder *history.Recorder) { recorder.SetIsolation(r.id, history.ReadCommitted) })
	}
	// Only the markers show how far a consumer has come past aborted records.
	all := append(franz.Consumer(settings), kgo.KeepControlRecords())
	if options != nil {
		all = append(all, options(r)...)
	}
	r.open(all)
	return r
}

// assign has the consumer read exactly these partitions, the new ones from their beginning.
func (r *reader) assign(partitions []history.PartitionID) {
	added, removed := map[string]map[int32]kgo.Offset{}, map[string][]int32{}
	r.record(func(recorder *history.Recorder) {
		recorder.Assign(r.id, partitions...)
		for _, id := range partitions {
			if partition := r.rig.partitions[id]; !slices.Contains(r.assigned, id) {
				put(added, partition.Topic, partition.Index, kgo.NewOffset().AtStart())
				recorder.Seek(r.id, id, history.Beginning)
			}
		}
	})
	for _, id := range r.assigned {
		if partition := r.rig.partitions[id]; !slices.Contains(partitions, id) {
			removed[partition.Topic] = append(removed[partition.Topic], partition.Index)
		}
	}
	r.assigned = partitions
	r.AddConsumePartitions(added)
	r.RemoveConsumePartitions(removed)
}

// poll returns the records of one poll. franz-go retries its errors by itself.
func (r *reader) poll(timeout time.Duration) (records []polled) {
	ctx, cancel := context.WithTimeout(r.rig.ctx, timeout)
	defer cancel()
	invoked := r.rig.now()
	fetches := r.PollRecords(ctx, r.recordsMax)
	fetches.EachError(func(_ string, _ int32, err error) { r.noteError(err) })
	r.record(func(recorder *history.Recorder) {
		var reads []history.Read
		var markers []history.Offset
		for record := range fetches.RecordsAll() {
			partition := idOf(recorder, record.Topic, record.Partition)
			if r.positions[partition] = record.Offset + 1; record.Attrs.IsControl() {
				markers = append(markers, history.Offset{Partition: partition, Offset: record.Offset + 1})
				continue
			}
			read := history.Read{Partition: partition, Offset: record.Offset, Record: identityOf(record), Checksum: checksumOf(record)}
			reads, records = append(reads, read), append(records, polled{record, read})
		}
		recorder.Poll(r.id, invoked, reads)
		for _, marker := range markers {
			if marker.Offset == r.positions[marker.Partition] {
				recorder.Position(r.id, marker.Partition, marker.Offset)
			}
		}
	})
	return records
}

func (r *reader) noteError(err error) {
	r.rig.note(err)
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](err); ok {
		r.record(func(recorder *history.Recorder) {
			partition := idOf(recorder, loss.Topic, loss.Partition)
			r.positions[partition] = loss.ResetTo
			recorder.ResetTruncated(r.id, partition, loss.ResetTo)
		})
	}
}

// rewind has the records read again, if the application is that careful.
func (r *reader) rewind(records []polled) {
	if !r.rig.Scenario.Workload.Rewind {
		return
	}
	offsets := map[string]map[int32]kgo.EpochOffset{}
	r.record(func(recorder *history.Recorder) {
		for _, record := range records {
			if _, rewound := offsets[record.Topic][record.Partition]; !rewound {
				put(offsets, record.Topic, record.Partition, kgo.EpochOffset{Epoch: record.LeaderEpoch, Offset: record.Offset})
				r.positions[record.read.Partition] = record.Offset
				recorder.Seek(r.id, record.read.Partition, record.Offset)
			}
		}
	})
	r.SetOffsets(offsets)
}

// reached reports whether the consumer stands at or beyond the ends.
func (r *reader) reached(ends ...history.Offset) bool {
	return r.rig.holds(func() bool {
		return !slices.ContainsFunc(ends, func(end history.Offset) bool { return r.positions[end.Partition] < end.Offset })
	})
}

func put[Value any](byTopic map[string]map[int32]Value, topic string, index int32, value Value) {
	if byTopic[topic] == nil {
		byTopic[topic] = map[int32]Value{}
	}
	byTopic[topic][index] = value
}
