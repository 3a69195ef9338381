package checker

import (
	"time"

	"github.com/kafsim/kafsim/node/event"
)

// Leadership is the moment when a broker took over a partition, and with that
// made its own log the partition's.
type Leadership struct {
	Time   time.Duration // when the broker began to lead, a little after its election
	Leader int32
	Epoch  int32
	// Election is how it was chosen. If an unclean or last-known-leader election
	// was superseded before it took effect, it is that one.
	Election event.Election
	// LostData says that the broker had come back with less than it had written,
	// at LostDataAt, and had not caught up since.
	LostData   bool
	LostDataAt time.Duration
	// Unsafe says that Kafka does not promise that this leader holds the committed
	// log: the election was unclean or of the last known leader, or the only
	// member of the ISR was elected again after it lost data.
	Unsafe bool
}

// Loss says that committed records were dropped because a leader lacked them.
// Unless By.Unsafe, there is an anomaly as well.
type Loss struct {
	Partition          event.Partition
	Offset, OffsetLast int64
	Time               time.Duration // By.Time, or later if a deposed leader committed them later
	By                 Leadership
}

// Fate is the story of one batch that a leader appended.
type Fate struct {
	Offset, OffsetLast int64
	Leader             int32
	Epoch              int32
	AppendedAt         time.Duration
	Request            Request

	Committed   bool
	CommittedAt time.Duration
	ISR         []int32 // as the controller had it at CommittedAt; do not modify
	MinISR      int32   // likewise

	// Dropped says that the latest leader does not have the batch. DroppedBy can
	// precede AppendedAt, if the batch's leader had been deposed without knowing it.
	Dropped   bool
	DroppedBy Leadership
}

// Request is the Produce request that brought a batch. It is zero if there was none.
type Request struct {
	Client        string
	ProducerID    int64 // -1 without idempotence
	CorrelationID int32
	Sequence      int32
	ProducerEpoch int16
	Acks          int16
}
