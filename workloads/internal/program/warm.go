package program

import (
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

// A partition takes any sequence number from a producer that it does not know, so pipelining
// the very first batches can leave a hole (KAFKA-14359). Producers therefore warm each partition
// up: they await its first acknowledgement before they send more there.

// eagerWritesMax bounds the records that are written only to warm up. Beyond it they would
// outnumber the traffic, so the first real record of each partition serves instead.
const eagerWritesMax = 10_000

type warmth uint8

const (
	cold warmth = iota
	warming
	warm
)

// warmUp writes to each partition that this producer has just learned of, and waits for that.
func (w *writer) warmUp(topic string) error {
	for w.rig.Scenario.Workload.WarmUp {
		count, err := w.producer.PartitionCount(topic)
		known := w.warmth[topic]
		if err != nil || count <= len(known) {
			return err
		}
		var fresh []client.Partition
		for index := len(known); index < count; index++ {
			fresh = append(fresh, client.Partition{Topic: topic, Index: int32(index)})
		}
		if w.lazy = w.warmsLazily(); w.lazy {
			fresh = fresh[w.random.Int(len(fresh)):][:1] // one write still shows whether any can succeed
		}
		if _, err := w.touch(fresh); err != nil {
			return err
		}
		known = append(known, make([]warmth, count-len(known))...)
		for _, partition := range fresh {
			known[partition.Index] = warm
		}
		w.warmth[topic] = known
	}
	return nil
}

// warmsLazily reports whether eager writes would be too many, and each record's partition is known before it is sent.
func (w *writer) warmsLazily() bool {
	s := w.rig.Scenario
	return len(w.rig.Producers)*len(w.rig.Partitions()) > eagerWritesMax && s.Workload.Keys > 0 && !s.Workload.Resend &&
		s.Producer.Partitioner == config.PartitionerDefault && !s.Producer.PartitionerIgnoreKeys
}

// warmWith holds a record back while a first one to its partition is under way, and returns
// the partition and the callback to send it with.
func (w *writer) warmWith(r client.Record, done func(error)) (*int32, func(error)) {
	known := w.warmth[r.Topic]
	if r.Partition != nil || len(known) == 0 {
		return r.Partition, done
	}
	index := record.PartitionOf(r.Key, len(known))
	if known[index] == warming {
		must(w.producer.Flush())
		w.payloads.identify(w.rig.Recorder.NextRecord()) // others have written meanwhile
	}
	if known[index] == warm {
		return &index, done
	}
	known[index] = warming
	return &index, func(err error) {
		if w.warmth[r.Topic][index] = cold; err == nil {
			w.warmth[r.Topic][index] = warm
		}
		if done != nil {
			done(err)
		}
	}
}
