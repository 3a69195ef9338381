package checker

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/event"
)

// Changelog is one partition of a store's changelog, as a reader saw it that followed it from the start.
type Changelog struct {
	Partition event.Partition
	Records   []Committed
	// Thinned is the offset below which the reader may have missed records, because compaction got there first.
	Thinned int64
}

// Restoration is a store that an instance took to reflect its changelog below Position.
type Restoration struct {
	Process  string
	Time     time.Duration
	Position int64
	Entries  iter.Seq2[string, []byte]
	// Compacted is how far any replica had compacted the changelog by then.
	Compacted int64
}

// Stores replays a changelog, and compares each restored store with it. It gives one anomaly for each key that differs.
func Stores(log Changelog, restorations []Restoration) (anomalies []Anomaly) {
	final := map[string]int64{}
	for _, record := range log.Records {
		final[string(record.Key)] = record.Offset
	}
	latest, live, unread := map[string]Committed{}, map[string][]byte{}, log.Records
	for _, r := range slices.SortedStableFunc(slices.Values(restorations), func(a, b Restoration) int { return cmp.Compare(a.Position, b.Position) }) {
		for ; len(unread) > 0 && unread[0].Offset < r.Position; unread = unread[1:] {
			key := string(unread[0].Key)
			if latest[key], live[key] = unread[0], unread[0].Value; unread[0].Value == nil {
				delete(live, key)
			}
		}
		stored := maps.Collect(r.Entries)
		if maps.EqualFunc(stored, live, bytes.Equal) {
			continue
		}
		for _, key := range keysOf(stored, live) {
			has, should := stored[key], live[key]
			// Compaction may have hidden a record from either reader, but only one that a later record replaces.
			hidden := final[key] >= r.Position && (latest[key].Offset < log.Thinned || r.Compacted > r.Position)
			if hidden || bytes.Equal(has, should) && (has == nil) == (should == nil) {
				continue
			}
			anomalies = append(anomalies, Anomaly{
				Kind: StoreMismatch, Count: 1, Partition: log.Partition, Offset: r.Position, OffsetLast: r.Position, Time: r.Time,
				Stream: &StreamFault{Topic: log.Partition.Topic, Key: []byte(key)},
				Detail: fmt.Sprintf("At %v %s had restored a store from %v up to offset %d. It held %s for key %.80q, where the changelog gives %s.",
					r.Time.Round(time.Millisecond), r.Process, log.Partition, r.Position, bytesText(has), key, bytesText(should)),
			})
		}
	}
	return anomalies
}

func bytesText(value []byte) string {
	if value == nil {
		return valueText(nil)
	}
	return valueText([]string{string(value)})
}
