package checker

import (
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

// Anomaly is one instance of a broken promise. docs/anomalies.md says what the
// fields hold for each kind.
type Anomaly struct {
	Kind      Kind
	Count     int             // the records passed over by a PollSkip; otherwise 1
	Partition event.Partition // zero if it is not known
	// Offset and OffsetLast are the first and the last offset concerned, or history.NoOffset.
	Offset, OffsetLast int64
	// Time is when the first operation of the witness completed, a deadline
	// passed or an invariant broke.
	Time time.Duration

	// Witness holds the operations that show an anomaly found by Check. The first
	// is the one that the anomaly is about.
	Witness []Evidence

	// Brokers and Epoch place an anomaly found by Replication. The first broker is at fault.
	Brokers []int32
	Epoch   int32
}

// Evidence is what one operation says about one record or offset.
type Evidence struct {
	Function  history.Function
	Outcome   history.Outcome
	Process   string // empty for a note of the workload
	Invoked   time.Duration
	Completed time.Duration    // or history.Never
	Record    history.RecordID // or history.NoRecord
	Partition event.Partition  // zero if it is not known
	Offset    int64            // or history.NoOffset
	Acks      history.Acks     // of a send
}
