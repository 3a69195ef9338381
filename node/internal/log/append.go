package log

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
)

// Append says where a producer's batch is in the log.
type Append struct {
	BaseOffset int64
	LastOffset int64
	// LogAppendTime is -1 unless the topic uses the broker's time. For a
	// duplicate Kafka gives the first copy's latest timestamp on any topic.
	LogAppendTime int64
	// Duplicate means that the batch is a retry of the one at these offsets.
	Duplicate bool
}

// AppendAsLeader validates the one batch in records and gives it the next offsets.
// It does not modify records. The batch, duplicate or not, may be acknowledged
// once SettledOffset has passed it.
func (l *Log) AppendAsLeader(records []byte, leaderEpoch int32, guard Guard) (Append, error) {
	batch, err := l.admit(records)
	if err != nil {
		return Append{}, err
	}
	if id := batch.ProducerID(); id > record.NoProducerID {
		p := l.producers[id]
		if original := p.originalOf(batch); original != nil && !l.closed {
			return Append{original.baseOffset(), original.lastOffset, original.timestamp, true}, nil
		}
		if p == nil && batch.BaseSequence() != 0 && l.startOffset > 0 && defect.ProducerDiesWithLog.In(l.store.process) {
			return Append{}, kerr.UnknownProducerID
		}
		err = cmp.Or(p.checkEpoch(id, batch.ProducerEpoch()), l.checkTransaction(p, batch, guard),
			l.verifications[id].checkSequence(p, batch), p.checkSequence(batch))
		if err != nil {
			return Append{}, err
		}
	}
	return l.appendAtEnd(batch, leaderEpoch)
}

// AppendOwn is AppendAsLeader for a batch that one of the broker's coordinators has
// built. Its records are taken on trust, and its sequence means nothing.
func (l *Log) AppendOwn(batch record.Batch, leaderEpoch int32, guard Guard) (Append, error) {
	batch, err := l.fit(batch, batch.MaxTimestamp())
	if err != nil {
		return Append{}, err
	}
	if id := batch.ProducerID(); id > record.NoProducerID {
		p := l.producers[id]
		if err := cmp.Or(p.checkEpoch(id, batch.ProducerEpoch()), l.checkTransaction(p, batch, guard)); err != nil {
			return Append{}, err
		}
	}
	return l.appendAtEnd(batch, leaderEpoch)
}

// AppendMarker ends the producer's open transaction. As in Kafka, the marker is
// written even if there is none, as when it is a repeat.
func (l *Log) AppendMarker(marker record.Marker, transactionVersion int8, leaderEpoch int32) (Append, error) {
	if err := l.checkMarker(marker, transactionVersion); err != nil {
		return Append{}, err
	}
	appended, err := l.appendAtEnd(marker.Batch(l.store.process.WallMillis()), leaderEpoch)
	if err == nil {
		l.store.options.Emit(event.MarkerWritten{
			Partition: l.partition, Offset: appended.BaseOffset,
			ProducerID: marker.ProducerID, ProducerEpoch: marker.ProducerEpoch, Commit: marker.Commit,
		})
	}
	return appended, err
}

func (l *Log) appendAtEnd(batch record.Batch, leaderEpoch int32) (Append, error) {
	if l.closed {
		return Append{}, errClosed
	}
	header := record.Batch(l.header[:])
	copy(header, batch)
	header.SetBaseOffset(l.EndOffset())
	header.SetLeaderEpoch(leaderEpoch)
	result := Append{BaseOffset: header.BaseOffset(), LastOffset: header.LastOffset(), LogAppendTime: record.NoTimestamp}
	if l.config.TimestampType == config.LogAppendTime {
		result.LogAppendTime = header.MaxTimestamp()
	}
	if err := l.append(header, batch[record.HeaderSize:], true); err != nil {
		return Append{}, err
	}
	l.flushIfDemanded(result.BaseOffset)
	return result, nil
}

// AppendAsFollower appends a leader's batches as they are: all of them or, if one
// is damaged or overlaps the log, none. It ignores a partial last batch. Compaction may
// have left gaps between them.
func (l *Log) AppendAsFollower(records []byte) error {
	if l.closed {
		return errClosed
	}
	if err := l.makeRoomForFirst(records); err != nil {
		return err
	}
	endBefore := l.EndOffset()
	if err := checkReplicated(records, endBefore); err != nil {
		return err
	}
	for batch, err := range record.Batches(records) {
		if err == nil {
			err = l.append(batch[:record.HeaderSize], batch[record.HeaderSize:], false)
		}
		if err != nil {
			return err
		}
	}
	l.flushIfDemanded(endBefore)
	return nil
}

// makeRoomForFirst moves an empty log back to where its first batch begins:
// DeleteRecords can leave the leader's start offset inside a batch.
func (l *Log) makeRoomForFirst(records []byte) error {
	if l.segments[0].size > 0 {
		return nil
	}
	if first, _, _ := record.Cut(records); first != nil && straddles(first, l.startOffset) {
		return l.replaceSegments(first.BaseOffset())
	}
	return nil
}

func straddles(batch record.Batch, offset int64) bool {
	return batch.BaseOffset() >= 0 && batch.BaseOffset() < offset && offset <= batch.LastOffset() && batch.Verify() == nil
}

func checkReplicated(records []byte, endOffset int64) error {
	for batch, err := range record.Batches(records) {
		if err == nil {
			err = batch.Verify()
		}
		if err != nil {
			return fmt.Errorf("%w: at offset %d: %w", kerr.CorruptMessage, endOffset, err)
		}
		if !follows(batch, endOffset) {
			return fmt.Errorf("%w: offsets %d to %d cannot follow a log that ends at %d",
				kerr.InvalidRecord, batch.BaseOffset(), batch.LastOffset(), endOffset)
		}
		endOffset = batch.LastOffset() + 1
	}
	return nil
}

func (l *Log) append(header record.Batch, body []byte, asLeader bool) error {
	if l.epochs.assign(header.LeaderEpoch(), header.BaseOffset()) {
		if err := l.checkpointEpochs(); err != nil {
			return err
		}
	}
	if header.BaseOffset() > l.EndOffset() {
		if err := l.allowGaps(); err != nil {
			return err
		}
	}
	now := l.store.process.WallMillis()
	// If a power loss undid a truncation but kept a later segment, the two could
	// pass for one log. So no segment begins until the truncation is durable.
	full := l.active().isFullFor(header, &l.config, now) || l.active().size > 0 && rare.EarlyRoll.Taken(l.store.process)
	if full && !l.truncating() {
		if err := l.roll(); err != nil {
			return err
		}
	}
	if err := l.active().append(header, body, l.config.IndexIntervalBytes); err != nil {
		return err
	}
	l.active().modifiedAt = now
	if err := l.noteProducer(header, body); err != nil {
		return err
	}
	l.store.options.Emit(event.Appended{
		Partition: l.partition, BaseOffset: header.BaseOffset(), LastOffset: header.LastOffset(),
		Epoch: header.LeaderEpoch(), CRC: header.CRC(), Bytes: int32(len(header) + len(body)), AsLeader: asLeader,
	})
	return nil
}

func (l *Log) noteProducer(batch record.Batch, body []byte) error {
	if batch.IsControl() {
		batch = slices.Concat(batch, body)
	}
	l.producers.note(batch)
	if !batch.IsTransactional() {
		return nil
	}
	l.endVerification(batch)
	if l.transactions.note(batch) {
		return l.indexLastAborted()
	}
	return nil
}

// roll begins a new segment, and flushes the old one in the background.
func (l *Log) roll() error {
	if err := l.sealActive(); err != nil {
		return err
	}
	return l.addSegment(l.EndOffset())
}

// sealActive queues all that makes the log durable, and quick to load, up to its end.
func (l *Log) sealActive() error {
	l.flush(pendingSync{})
	if err := l.active().seal(); err != nil {
		return err
	}
	return l.writeSnapshot(l.EndOffset())
}
