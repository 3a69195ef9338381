package program

import (
	"errors"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/transfer"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

// inventory is the operator's copy of some topics, as fingerprints of their committed records.
type inventory struct {
	rig         *Rig
	wanted      func(topic string) bool
	fingerprint func(key, value []byte, headers []client.Header) uint64

	admin           *client.Admin
	consumer, asker *client.Consumer
	partitions      []client.Partition
	shelves         map[client.Partition]*shelf
}

// shelf is one partition.
type shelf struct {
	transfer.Log
	holds  map[uint64]bool
	newest uint64 // the latest fingerprint that was not there before
}

func newInventory(rig *Rig, wanted func(topic string) bool, fingerprint func(key, value []byte, headers []client.Header) uint64) *inventory {
	v := &inventory{rig: rig, wanted: wanted, fingerprint: fingerprint, shelves: map[client.Partition]*shelf{}}
	settings := config.DefaultConsumer()
	settings.ClientID, settings.OffsetReset = "inventory", config.ResetEarliest
	var errs [3]error
	v.admin, errs[0] = client.NewAdmin(rig.Operator, settings.Client, settings.APITimeout)
	v.asker, errs[1] = client.NewConsumer(rig.Operator, settings)
	settings.Isolation = config.ReadCommitted
	v.consumer, errs[2] = client.NewConsumer(rig.Operator, settings)
	must(errors.Join(errs[:]...))
	return v
}

// catchUp reads all that has been written so far, and reports whether it could by the deadline.
func (v *inventory) catchUp(deadline time.Duration) bool {
	var ends []int64
	if !v.rig.retry(deadline, func() bool {
		err := v.discover()
		if err == nil && len(v.partitions) > 0 {
			ends, err = v.asker.EndOffsets(v.partitions...)
		}
		return err == nil
	}) {
		return false
	}
	for !v.reached(ends) {
		if v.rig.Operator.Process.Now() >= deadline {
			return false
		}
		v.poll()
	}
	return true
}

func (v *inventory) discover() error {
	topics, err := v.admin.DescribeTopics()
	for _, topic := range topics {
		for index := range int32(len(topic.Partitions)) {
			if partition := (client.Partition{Topic: topic.Name, Index: index}); v.wanted(topic.Name) && v.shelves[partition] == nil {
				v.partitions = append(v.partitions, partition)
				v.shelves[partition] = &shelf{Log: transfer.Log{Stream: v.rig.streamOf(partition)}, holds: map[uint64]bool{}}
			}
		}
	}
	return errors.Join(err, v.consumer.Assign(v.partitions...))
}

func (v *inventory) reached(ends []int64) bool {
	positions := v.consumer.Positions()
	for i, end := range ends {
		if end > 0 && !slices.ContainsFunc(positions, func(o client.Offset) bool { return o.Partition == v.partitions[i] && o.Offset >= end }) {
			return false
		}
	}
	return true
}

func (v *inventory) poll() {
	records, err := v.consumer.Poll(retryPause)
	if damage, ok := errors.AsType[*client.PartitionError](err); ok && errors.Is(err, client.ErrCorrupt) {
		must(v.consumer.Seek(damage.Partition, damage.Offset+1))
	} else if err != nil {
		v.rig.Operator.Process.Sleep(retryPause)
	}
	for _, record := range records {
		s, fingerprint := v.shelves[record.Partition], v.fingerprint(record.Key, record.Value, record.Headers)
		if s.Entries = append(s.Entries, transfer.Entry{Position: record.Offset, Fingerprint: fingerprint}); !s.holds[fingerprint] {
			s.holds[fingerprint], s.newest = true, fingerprint
		}
	}
}

// logs lists those of the partitions that are chosen.
func (v *inventory) logs(chosen func(client.Partition) bool) (logs []transfer.Log) {
	for _, partition := range v.partitions {
		if chosen(partition) {
			logs = append(logs, v.shelves[partition].Log)
		}
	}
	return logs
}

func (v *inventory) close() {
	v.admin.Close()
	v.asker.Close()
	v.consumer.Close()
}

func (r *Rig) streamOf(partition client.Partition) transfer.Stream {
	return transfer.Stream{Site: r.Site, Partition: partition}
}

func (r *Rig) noteOn(partition client.Partition, offset int64, by string) transfer.Note {
	return transfer.Note{Place: transfer.Place{Stream: r.streamOf(partition), Position: offset}, By: by, Time: r.Operator.Process.Now()}
}
