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
	Count     int             // the records of a PollSkip, a NeverProcessed or a PrematureDeletion; otherwise 1
	Partition event.Partition // zero if it is not known
	// Offset and OffsetLast are the first and the last offset concerned, or history.NoOffset.
	Offset, OffsetLast int64
	// Time is when the first operation of the witness completed, a deadline
	// passed or an invariant broke.
	Time time.Duration

	// Witness holds the operations that show an anomaly found by Check. The first
	// is the one that the anomaly is about.
	Witness []Evidence

	Group string           // of an anomaly of a consumer group
	Total int64            // of a WrongTotal: what the amounts add up to
	Trim  event.LogTrimmed // of a PrematureDeletion, by Brokers[0]
	Path  string           // of a NonlinearizableZnode

	// Detail is the whole description of an anomaly that an application's own checker found, and that has no Witness.
	Detail string
	Stream *StreamFault   // set for an anomaly of a stream processor
	Schema *SchemaVersion // set for an anomaly of the schema registry, with what is known of the version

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

	// Resend tells the sends of one record apart: 0 for the first, 1 for the
	// application's first resend, and so on. For a read it is the likeliest one.
	Resend      int
	Isolation   history.Isolation   // of the process
	Epoch       int32               // of an assignment or an end offset
	Retried     bool                // of an offset commit
	Transaction TransactionEvidence // zero if the operation is part of none
}

// TransactionEvidence is the transaction that an operation is part of.
type TransactionEvidence struct {
	Number          history.TransactionID
	TransactionalID string
	Outcome         history.Outcome // as its producer was told
	Began           time.Duration
	Committing      time.Duration // or history.Never
	Ended           time.Duration // or history.Never
}
