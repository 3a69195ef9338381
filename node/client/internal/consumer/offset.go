package consumer

import "github.com/kafsim/kafsim/node/event"

// Progress is how far a group has come in one partition.
type Progress struct {
	Partition   event.Partition
	Offset      int64 // of the next record to read
	LeaderEpoch int32 // of the record before it; -1 if unknown
	Metadata    string
}
