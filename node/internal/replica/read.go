package replica

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

// Reader is who fetches: a follower, or with a negative ReplicaID a consumer.
type Reader struct {
	ReplicaID     int32
	BrokerEpoch   int64
	ReadCommitted bool   // a consumer that sees only below the last stable offset
	AnyReplica    bool   // a consumer that a follower may serve (KIP-392)
	Rack          string // of such a consumer, if it has said
}

// IsFollower reports whether the reader replicates, and so sees beyond the high watermark.
func (r Reader) IsFollower() bool { return r.ReplicaID >= 0 }

// Position is where a reader stands in a partition.
type Position struct {
	Offset      int64
	LastEpoch   int32 // of the batch before Offset, or log.NoEpoch
	LeaderEpoch int32 // that the reader believes is current, or log.NoEpoch
	StartOffset int64 // of a follower's own log
}

// EpochEnd is the offset at which a leader epoch ends in the leader's log.
type EpochEnd struct {
	Epoch  int32
	Offset int64
}

// Outlook is what a read at some position would give.
type Outlook struct {
	Err        *kerr.Error
	Diverged   bool // the reader's log parts from this one, at Diverging or before
	Diverging  EpochEnd
	Bytes      int
	Redirected bool // the reader should go to the replica on broker Preferred instead
	Preferred  int32
}

// Look checks a reader's position and says how much lies ahead of it.
func (p *Partition) Look(reader Reader, at Position) Outlook {
	if err := p.checkReader(reader, at.LeaderEpoch); err != nil {
		return Outlook{Err: err}
	}
	if p.selects(reader) {
		if f := p.preferredFollower(reader.Rack, at.Offset); f != nil {
			return Outlook{Redirected: true, Preferred: f.id}
		}
	}
	if at.Offset < p.log.StartOffset() {
		return Outlook{Err: kerr.OffsetOutOfRange}
	}
	if at.LastEpoch != log.NoEpoch {
		epoch, end := p.log.EndOffsetForEpoch(at.LastEpoch)
		if epoch == log.NoEpoch {
			return Outlook{Err: kerr.OffsetOutOfRange}
		}
		if epoch < at.LastEpoch || end < at.Offset {
			return Outlook{Diverged: true, Diverging: EpochEnd{epoch, end}}
		}
	}
	if at.Offset > p.log.EndOffset() {
		return Outlook{Err: kerr.OffsetOutOfRange}
	}
	if limit := p.limitFor(reader); at.Offset < limit {
		return Outlook{Bytes: p.log.BytesBetween(at.Offset, limit)}
	}
	return Outlook{}
}

// Fetched is Look for a fetch that has just arrived, which also tells the
// leader how far a follower is.
func (p *Partition) Fetched(reader Reader, at Position) Outlook {
	outlook := p.Look(reader, at)
	if reader.IsFollower() && outlook.Err == nil && !outlook.Diverged {
		end := p.log.EndOffset()
		p.followerFetched(p.leading.follower(reader.ReplicaID), reader.BrokerEpoch, at)
		if p.log.EndOffset() != end { // a coordinator went on writing when it heard of a commit
			return p.Look(reader, at)
		}
	}
	return outlook
}

// Read returns the batches at a position that Look has just accepted.
func (p *Partition) Read(reader Reader, offset int64, bytesMax int, atLeastOne bool) ([]byte, *kerr.Error) {
	records, err := p.log.Read(offset, p.limitFor(reader), bytesMax, atLeastOne)
	return records, p.manager.refusal(err)
}

// StartOffset is the first offset that can be read.
func (p *Partition) StartOffset() int64 { return p.log.StartOffset() }

// EndOffset is the offset that the next record gets.
func (p *Partition) EndOffset() int64 { return p.log.EndOffset() }

// ReadOwn is Read for the broker's own coordinators, which see up to the end of the log.
func (p *Partition) ReadOwn(offset int64, bytesMax int) ([]byte, *kerr.Error) {
	records, err := p.log.Read(offset, p.log.EndOffset(), bytesMax, true)
	return records, p.manager.refusal(err)
}

// HighWatermark is the offset below which records are known to be committed.
func (p *Partition) HighWatermark() int64 { return p.log.HighWatermark() }

// LastStableOffset is the offset below which every transaction is known to have ended.
func (p *Partition) LastStableOffset() int64 { return p.log.LastStableOffset() }

// AbortedIn returns the aborted transactions that overlap what Read has just returned for offset.
func (p *Partition) AbortedIn(offset int64, records []byte) []log.Transaction {
	return p.log.AbortedIn(offset, records)
}

// EndOfEpoch answers OffsetForLeaderEpoch.
func (p *Partition) EndOfEpoch(epoch, leaderEpoch int32) (EpochEnd, *kerr.Error) {
	if err := p.checkLeader(leaderEpoch); err != nil {
		return EpochEnd{log.NoEpoch, -1}, err
	}
	found, end := p.log.EndOffsetForEpoch(epoch)
	return EpochEnd{found, end}, nil
}

func (p *Partition) limitFor(reader Reader) int64 {
	if reader.IsFollower() {
		return p.log.EndOffset()
	}
	if reader.ReadCommitted {
		return p.log.LastStableOffset()
	}
	return p.log.HighWatermark()
}

func (p *Partition) checkReader(reader Reader, leaderEpoch int32) *kerr.Error {
	if reader.AnyReplica {
		return p.checkEpoch(leaderEpoch)
	}
	if err := p.checkLeader(leaderEpoch); err != nil || !reader.IsFollower() {
		return err
	}
	if p.leading.follower(reader.ReplicaID) == nil {
		if leaderEpoch == log.NoEpoch {
			return kerr.NotLeaderForPartition
		}
		return kerr.UnknownLeaderEpoch // our metadata may be behind the follower's
	}
	broker := p.manager.image.Broker(reader.ReplicaID)
	if broker != nil && reader.BrokerEpoch != metadata.NoBrokerEpoch && reader.BrokerEpoch < broker.Epoch {
		return kerr.NotLeaderForPartition // a late fetch of an earlier incarnation
	}
	return nil
}
