package log

import (
	"github.com/kafsim/kafsim/internal/record"
)

// Kafka's key map takes a hash and an offset for each key, and is filled to nine tenths.
const (
	keyMapEntryBytes  = 24
	keyMapLoadPercent = 90
)

// compaction decides what one round of the cleaner keeps. It sees the batches in order.
type compaction struct {
	log       *Log
	nowMillis int64
	latest    map[string]int64 // the last offset of each key in the dirty range
	endOffset int64            // where the keys taken end; nothing from here on is touched

	epoch        int32          // of the batch before
	unmarked     map[int64]bool // the producers with transactional batches since their last marker
	spentMarkers []int64        // the offsets of markers whose transactions have no batch left
	kept         []record.Record

	recordsRemoved, tombstonesRemoved int64
}

func newCompaction(l *Log) *compaction {
	return &compaction{log: l, nowMillis: l.store.process.WallMillis(), latest: map[string]int64{}, epoch: NoEpoch, unmarked: map[int64]bool{}}
}

// mapKeys takes the keys of the dirty range, until the map is full.
func (c *compaction) mapKeys(dirty dirtyRange) error {
	l := c.log
	keysMax := max(l.store.options.Broker.CleanerDedupeBytes/keyMapEntryBytes*keyMapLoadPercent/100, 1)
	for _, s := range l.segments[l.segmentFor(dirty.from):l.segmentFor(dirty.to)] {
		batches, err := s.verifiedBatches()
		if err != nil {
			return err
		}
		for _, batch := range batches {
			if batch.LastOffset() < dirty.from || batch.IsControl() || l.transactions.isAborted(batch) {
				continue
			}
			records := l.store.codecs.Records(batch)
			for records.Next() {
				r := &records.Record
				if r.Key == nil || r.Offset < dirty.from {
					continue
				}
				if int64(len(c.latest)) >= keysMax {
					c.endOffset = r.Offset
					return nil
				}
				c.latest[string(r.Key)] = r.Offset
			}
			if records.Err() != nil {
				return s.damagedAt(0)
			}
		}
	}
	c.endOffset = dirty.to
	return nil
}

// rewrite returns what is left of a run of segments, and whether that differs from them.
func (c *compaction) rewrite(group []*segment) (content []byte, changed bool, err error) {
	lastOffset := group[len(group)-1].endOffset - 1
	for _, s := range group {
		batches, err := s.verifiedBatches()
		if err != nil {
			return nil, false, err
		}
		for _, batch := range batches {
			left, err := c.filter(batch)
			if err != nil {
				return nil, false, s.damagedAt(0)
			}
			if left == nil && (batch.LastOffset() == lastOffset || c.mustRemain(batch)) {
				left = batch.Emptied()
			}
			c.epoch = batch.LeaderEpoch()
			changed = changed || left == nil || left.CRC() != batch.CRC()
			content = append(content, left...)
		}
	}
	return content, changed, nil
}

// mustRemain reports whether a batch says something even without records: where a
// leader epoch begins, where the round ends, or a producer's epoch and sequence.
func (c *compaction) mustRemain(batch record.Batch) bool {
	switch p := c.log.producers[batch.ProducerID()]; {
	case batch.LeaderEpoch() != c.epoch || batch.LastOffset()+1 == c.endOffset:
		return true
	case p == nil:
		return false
	case len(p.batches) > 0:
		return batch.LastOffset() == p.last().lastOffset
	default:
		return batch.IsControl() && batch.ProducerEpoch() == p.epoch
	}
}

// filter returns the batch with the records that stay, or nil if none does.
func (c *compaction) filter(batch record.Batch) (record.Batch, error) {
	if batch.BaseOffset() >= c.endOffset {
		return batch, nil
	}
	id := batch.ProducerID()
	if batch.IsControl() {
		if c.unmarked[id] {
			delete(c.unmarked, id)
			return batch, nil
		}
		c.spentMarkers = append(c.spentMarkers, batch.BaseOffset())
	} else if batch.IsTransactional() {
		c.unmarked[id] = true
		if c.log.transactions.isAborted(batch) {
			c.recordsRemoved += int64(batch.Count())
			return nil, nil
		}
	}

	horizon := batch.DeleteHorizon()
	mortal, err := c.selectRecords(batch, horizon != record.NoTimestamp && horizon <= c.nowMillis)
	if err != nil || len(c.kept) == 0 {
		return nil, err
	}
	if mortal && horizon == record.NoTimestamp && batch.LastOffset() < c.endOffset {
		horizon = c.nowMillis + c.log.config.DeleteRetention.Milliseconds()
	} else if len(c.kept) == int(batch.Count()) {
		return batch, nil
	}
	return c.log.store.codecs.Retain(batch, c.kept, horizon)
}

// selectRecords fills kept, and reports whether any of those waits for a delete
// horizon: a tombstone, or a marker that no batch needs any more (KIP-534).
func (c *compaction) selectRecords(batch record.Batch, pastHorizon bool) (mortal bool, err error) {
	c.kept = c.kept[:0]
	records := c.log.store.codecs.Records(batch)
	for records.Next() {
		r := &records.Record
		switch {
		case r.Offset >= c.endOffset:
			c.kept = append(c.kept, *r)
		case batch.IsControl() && pastHorizon:
		case !batch.IsControl() && (r.Key == nil || r.Offset < c.latest[string(r.Key)]):
			c.recordsRemoved++
		case r.Value == nil && pastHorizon:
			c.recordsRemoved++
			c.tombstonesRemoved++
		default:
			c.kept, mortal = append(c.kept, *r), mortal || r.Value == nil || batch.IsControl()
		}
	}
	return mortal, records.Err()
}

// verifiedBatches checks every CRC, so that the cleaner does not give damage a new one.
func (s *segment) verifiedBatches() ([]record.Batch, error) {
	data, err := s.file.Bytes()
	if err != nil {
		return nil, err
	}
	batches, position, endOffset := make([]record.Batch, 0, s.batches), 0, s.baseOffset
	for batch, broken := range record.Batches(data) {
		if broken != nil || !follows(batch, endOffset) || batch.Verify() != nil {
			break
		}
		batches, position, endOffset = append(batches, batch), position+len(batch), batch.LastOffset()+1
	}
	if position != s.size || endOffset != s.endOffset {
		return nil, s.damagedAt(position)
	}
	return batches, nil
}
