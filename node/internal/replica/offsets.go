package replica

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/node/internal/log"
)

// The special timestamps of ListOffsets.
const (
	latestOffset        = -1
	earliestOffset      = -2
	maxTimestampOffset  = -3
	earliestLocalOffset = -4
)

// debuggingReplicaID marks a tool that may ask any replica, and sees to the end of its log.
const debuggingReplicaID = -2

// ListOffset answers ListOffsets for one timestamp.
func (p *Partition) ListOffset(reader Reader, timestamp int64, leaderEpoch int32) (log.TimedOffset, *kerr.Error) {
	none := log.TimedOffset{Offset: -1, Timestamp: -1, Epoch: log.NoEpoch}
	debugging := reader.ReplicaID == debuggingReplicaID
	check, limit := p.checkLeader, p.limitFor(reader)
	if debugging {
		check, limit = p.checkEpoch, p.log.EndOffset()
	}
	if err := check(leaderEpoch); err != nil {
		return none, err
	}
	// Until the watermark reaches this epoch, the last leader may have told
	// clients of a higher one (KIP-207).
	stale := !reader.IsFollower() && !debugging && p.log.HighWatermark() < p.leading.epochStart && !p.has(defect.ListOffsetsStale)

	found := none
	var err error
	switch {
	case timestamp == earliestOffset || timestamp == earliestLocalOffset:
		start := p.log.StartOffset()
		return log.TimedOffset{Offset: start, Timestamp: -1, Epoch: p.log.EpochAt(start)}, nil
	case timestamp == latestOffset && stale:
		rare.EndOffsetWithheld.Reached(p.manager.host.Process)
		return none, kerr.OffsetNotAvailable
	case timestamp == latestOffset:
		return log.TimedOffset{Offset: limit, Timestamp: -1, Epoch: p.leaderEpoch}, nil
	case timestamp == maxTimestampOffset:
		found, err = p.log.OffsetOfMaxTimestamp()
	case timestamp >= 0:
		found, err = p.log.OffsetForTime(timestamp)
	}
	switch {
	case err != nil:
		return none, p.manager.refusal(err)
	case 0 <= found.Offset && found.Offset < limit:
		return found, nil
	case stale:
		return none, kerr.OffsetNotAvailable
	default:
		return none, nil
	}
}
