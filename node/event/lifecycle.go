package event

// LogTrimmed says that a replica raised its start offset, and so gave up all below it.
type LogTrimmed struct {
	Partition   Partition
	StartOffset int64
	Reason      TrimReason
	WallMillis  int64 // the broker's own clock, by which it judges retention
	BytesBefore int64 // the size of the log before
	BytesAfter  int64
}

// TrimReason tells why a log's start offset rose.
type TrimReason string

// The reasons.
const (
	TrimmedByTime    TrimReason = "retention.ms"
	TrimmedBySize    TrimReason = "retention.bytes"
	TrimmedOnRequest TrimReason = "delete-records"
	TrimmedByLeader  TrimReason = "leader" // a follower copied its leader's start offset
)

// LogCompacted says that a replica's cleaner rewrote its log below EndOffset.
// Batches there may be gone, or be smaller and have another CRC.
type LogCompacted struct {
	Partition         Partition
	EndOffset         int64
	RecordsRemoved    int64
	TombstonesRemoved int64 // those among them whose delete.retention.ms was over
	WallMillis        int64 // the broker's own clock when the round began, by which it judges that
}

// MarkerWritten says that a leader appended the marker that ends a transaction
// in one partition. An Appended event comes just before.
type MarkerWritten struct {
	Partition     Partition
	Offset        int64
	ProducerID    int64
	ProducerEpoch int16
	Commit        bool
}

func (LogTrimmed) event()    {}
func (LogCompacted) event()  {}
func (MarkerWritten) event() {}
