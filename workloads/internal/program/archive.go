package program

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

// archive is the operator's copy of a stream processor's committed inputs, outputs
// and changelogs. It follows them all along, to see records before compaction does.
type archive struct {
	rig      *Rig
	reader   *client.Consumer
	monitor  *client.Consumer   // of the processor's group
	followed []client.Partition // in order
	sources  []client.Partition // what the processor reads

	records   map[client.Partition][]client.ConsumerRecord
	compacted map[client.Partition]int64 // how far any replica has been
	thinned   map[client.Partition]int64 // the same, but only while the reader was behind
}

func newArchive(rig *Rig, group string) *archive {
	a := &archive{rig: rig, records: map[client.Partition][]client.ConsumerRecord{}, compacted: map[client.Partition]int64{}, thinned: map[client.Partition]int64{}}
	settings := config.DefaultConsumer()
	settings.ClientID, settings.AutoCreateTopics, settings.AutoCommit = "archive", false, false
	reading := settings
	reading.Isolation, reading.OffsetReset, reading.MetadataAgeMax = config.ReadCommitted, config.ResetEarliest, 10*time.Second
	reading.FetchBytesMin, reading.PollRecordsMax = 1<<20, math.MaxInt32 // few fetches, and so little work
	settings.GroupID, settings.APITimeout = group, time.Second
	var errReader, errMonitor error
	a.reader, errReader = client.NewConsumer(rig.Operator, reading)
	a.monitor, errMonitor = client.NewConsumer(rig.Operator, settings)
	must(errors.Join(errReader, errMonitor))
	return a
}

func comparePartitions(a, b client.Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}

// start follows the topics and the changelogs, in the background.
func (a *archive) start(topics, sources []string, changelogs []client.Partition) (err error) {
	if a.sources, err = a.partitionsOf(sources); err != nil {
		return err
	}
	if a.followed, err = a.partitionsOf(topics); err != nil {
		return err
	}
	must(a.reader.Assign(append(a.followed, changelogs...)...))
	a.followed = a.reader.Assignment()
	a.rig.Operator.Process.Go(a.follow)
	return nil
}

func (a *archive) partitionsOf(topics []string) (partitions []client.Partition, err error) {
	for _, topic := range topics {
		infos, err := a.reader.PartitionsFor(topic)
		if err != nil {
			return nil, fmt.Errorf("the topic %s could not be described: %w", topic, err)
		}
		for _, info := range infos {
			partitions = append(partitions, client.Partition{Topic: topic, Index: info.Index})
		}
	}
	return partitions, nil
}

func (a *archive) follow() {
	for {
		records, err := a.reader.Poll(pollTimeout)
		if failure, is := errors.AsType[*client.PartitionError](err); is && errors.Is(err, client.ErrCorrupt) {
			must(a.reader.Seek(failure.Partition, failure.Offset+1))
		} else if err != nil {
			a.rig.Operator.Process.Sleep(retryPause)
		}
		for _, record := range records {
			kept := a.records[record.Partition]
			for len(kept) > 0 && kept[len(kept)-1].Offset >= record.Offset { // the log was cut back
				kept = kept[:len(kept)-1]
			}
			a.records[record.Partition] = append(kept, record)
		}
	}
}

// ObserveCompaction tells the checker of state stores which records it may not have seen.
func (r *Rig) ObserveCompaction(e event.LogCompacted) {
	a := r.archive
	if a == nil || e.RecordsRemoved == 0 {
		return
	}
	a.compacted[e.Partition] = max(a.compacted[e.Partition], e.EndOffset)
	if a.position(e.Partition) < e.EndOffset {
		a.thinned[e.Partition] = max(a.thinned[e.Partition], e.EndOffset)
	}
}

func (a *archive) position(partition client.Partition) int64 {
	positions := a.reader.Positions()
	if at := slices.IndexFunc(positions, func(o client.Offset) bool { return o.Partition == partition }); at >= 0 {
		return positions[at].Offset
	}
	return 0
}

// seal returns nil if the processor has committed all of its sources, and the archive has all that came of them. Otherwise it says what is pending.
func (a *archive) seal() error {
	// The offsets come first, so that whatever was committed with them lies below the ends.
	offsets, err := a.monitor.Committed(a.sources...)
	if err != nil {
		return fmt.Errorf("its offsets could not be read: %w", err)
	}
	ends, err := a.monitor.EndOffsets(slices.Concat(a.sources, a.followed)...)
	if err != nil {
		return fmt.Errorf("the ends of its topics could not be read: %w", err)
	}
	for n, offset := range offsets {
		if max(offset.Offset, 0) < ends[n] {
			return fmt.Errorf("it had committed offset %d of %v, which ends at %d", offset.Offset, offset.Partition, ends[n])
		}
	}
	for n, partition := range a.followed {
		if position, end := a.position(partition), ends[len(offsets)+n]; position < end {
			return fmt.Errorf("%v could be read only up to offset %d of %d", partition, position, end)
		}
	}
	return nil
}

// topic lists a topic's records by partition.
func (a *archive) topic(name string) (records []client.ConsumerRecord) {
	for _, partition := range a.followed {
		if partition.Topic == name {
			records = append(records, a.records[partition]...)
		}
	}
	return records
}

func (a *archive) changelog(partition client.Partition) checker.Changelog {
	return checker.Changelog{Partition: partition, Records: committed(a.records[partition]), Thinned: a.thinned[partition]}
}

func committed(records []client.ConsumerRecord) []checker.Committed {
	plain := make([]checker.Committed, len(records))
	for n, r := range records {
		plain[n] = checker.Committed{Partition: r.Partition, Offset: r.Offset, Key: r.Key, Value: r.Value}
	}
	return plain
}
