package event

// The internal topics in which coordinators keep their state.
const (
	OffsetsTopic      = "__consumer_offsets"
	TransactionsTopic = "__transaction_state"
)

// IsInternal reports whether the partition belongs to one of the internal topics.
func (p Partition) IsInternal() bool { return p.Topic == OffsetsTopic || p.Topic == TransactionsTopic }

// CoordinatorLoaded says that a broker rebuilt the state in one partition of an
// internal topic, and now serves it. One whose log is empty is not reported.
type CoordinatorLoaded struct {
	Partition Partition
	Epoch     int32
}

// GroupRebalanced says that a group reached a new generation or, under KIP-848,
// a new target assignment.
type GroupRebalanced struct {
	Group      string
	Partition  Partition // of OffsetsTopic
	Generation int32
	Members    int
}

// MemberExpired says that a coordinator dropped a member that was silent or slow for too long.
type MemberExpired struct {
	Group  string
	Client string // its client.id
}

// OffsetsExpired says that a group's offsets outlived offsets.retention.minutes, and were deleted.
type OffsetsExpired struct {
	Group      string
	Partitions []Partition
}

// OffsetsStaged says that a coordinator took a group's offsets into whichever transaction
// the producer has open. It is reported only under transaction version 1.
type OffsetsStaged struct {
	Group           string
	TransactionalID string
	ProducerEpoch   int16
	Client          string
	CorrelationID   int32
}

// TransactionChanged says that a transactional id's new state has been committed to its log.
type TransactionChanged struct {
	TransactionalID string
	Partition       Partition // of TransactionsTopic
	ProducerID      int64
	ProducerEpoch   int16
	State           TransactionState
	Partitions      []Partition // in the transaction
	// Client and CorrelationID name the request that asked for the change.
	// Client is empty if the coordinator acted by itself, as on a timeout.
	Client        string
	CorrelationID int32
}

// TransactionState has Kafka's names.
type TransactionState string

// The states that a transaction log holds.
const (
	TransactionEmpty          TransactionState = "Empty"
	TransactionOngoing        TransactionState = "Ongoing"
	TransactionPrepareCommit  TransactionState = "PrepareCommit"
	TransactionPrepareAbort   TransactionState = "PrepareAbort"
	TransactionCompleteCommit TransactionState = "CompleteCommit"
	TransactionCompleteAbort  TransactionState = "CompleteAbort"
)

func (CoordinatorLoaded) event()  {}
func (GroupRebalanced) event()    {}
func (MemberExpired) event()      {}
func (OffsetsExpired) event()     {}
func (OffsetsStaged) event()      {}
func (TransactionChanged) event() {}
