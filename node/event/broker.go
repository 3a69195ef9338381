package event

// NodeStarted says that a broker or controller process began.
type NodeStarted struct{}

// NodeStopped says that the process ended.
type NodeStopped struct {
	Clean  bool   // it shut down in order, with everything synced
	Reason string // why it halted itself; empty if it was stopped from outside
}

// LogOpened says that a replica loaded its log from disk, or created it. Whatever
// the replica held at or beyond EndOffset did not survive.
type LogOpened struct {
	Partition   Partition
	StartOffset int64
	EndOffset   int64
	TornBytes   int64 // bytes that recovery cut off because they were no valid batch
}

// BecameLeader says that a replica began to lead.
type BecameLeader struct {
	Partition Partition
	Epoch     int32
	EndOffset int64
}

// BecameFollower says that a replica learned of an epoch that it does not lead.
type BecameFollower struct {
	Partition Partition
	Epoch     int32
	Leader    int32 // or NoLeader
}

// ISRProposed says that a leader asked the controller to add a replica to the ISR, or to drop it.
type ISRProposed struct {
	Partition Partition
	Replica   int32
	Joins     bool
}

// Produced says what a broker did with one partition's batch of a Produce
// request. If it appended the batch, an Appended event comes just before.
type Produced struct {
	Partition     Partition
	Client        string
	CorrelationID int32 // rises with each request of a client, across its connections
	Acks          int16
	ProducerID    int64 // -1 without idempotence
	ProducerEpoch int16
	Sequence      int32
	Records       int32
	CRC           uint32 // of the batch as it was sent
	Offset        int64  // of the first record; -1 if refused
	Duplicate     bool   // a retry of the batch already at Offset, so not appended again
	ErrorCode     int16  // why the broker refused it
}

// Appended says that a replica added a batch to the end of its log.
type Appended struct {
	Partition  Partition
	BaseOffset int64
	LastOffset int64
	Epoch      int32  // of the leader that first wrote the batch
	CRC        uint32 // stands for the batch's content
	Bytes      int32
	AsLeader   bool
}

// WatermarkAdvanced says that a replica raised its high watermark. On a leader,
// that commits everything below Offset. A deposed leader that does not know it
// yet can still report this.
type WatermarkAdvanced struct {
	Partition Partition
	Offset    int64
	Epoch     int32 // the leader epoch that the replica believes is current
	AsLeader  bool
}

// Truncated says that a replica dropped the offsets from To up to From, its old end.
type Truncated struct {
	Partition Partition
	From      int64
	To        int64
}

// LogRestarted says that a replica dropped its whole log to continue, empty, at
// Offset, because its leader no longer has anything older.
type LogRestarted struct {
	Partition Partition
	Offset    int64
}

func (NodeStarted) event()       {}
func (NodeStopped) event()       {}
func (LogOpened) event()         {}
func (BecameLeader) event()      {}
func (BecameFollower) event()    {}
func (ISRProposed) event()       {}
func (Produced) event()          {}
func (Appended) event()          {}
func (WatermarkAdvanced) event() {}
func (Truncated) event()         {}
func (LogRestarted) event()      {}
