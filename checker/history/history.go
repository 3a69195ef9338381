// Package history holds what clients did and saw, as plain data.
//
// A history is a list of operations. What an operation carried (sends, records
// read, offsets) lives in flat side tables, so a history has few pointers and
// one operation can cover several of each.
package history

import (
	"math"
	"time"

	"github.com/kafsim/kafsim/node/event"
)

// History is everything that the clients of one run did and saw.
type History struct {
	// Ops is in the order of recording: a poll, a query or an init when it
	// completed, anything else when it was invoked.
	Ops   []Op
	Sends []Send // in invocation order; see Send for the lookup by RecordID
	Reads []Read
	Marks []Mark

	Contents     []Content     // of the sends that have one
	Effects      []Effect      // in the order of Ops
	Transactions []Transaction // in the order they began; see Transaction for the lookup
	Trims        []Trim        // in the order of Ops

	Clients    []Client          // by Process
	Groups     []Group           // by GroupID
	Policies   map[string]Policy // by topic; one that is absent keeps every record
	Partitions []event.Partition // by PartitionID
	Errors     []string          // texts, by ErrorID

	End time.Duration // when observation stopped
}

// Process is one client: one producer or one consumer.
type Process int32

// Client is what was declared about a process.
type Client struct {
	Name            string
	TransactionalID string
	InstanceID      string  // of a static member
	Group           GroupID // that it is a member of, or NoGroup
	Isolation       Isolation
}

// NoProcess is the process of a note that the workload itself made.
const NoProcess Process = -1

// PartitionID stands for a partition within one history.
type PartitionID int32

// NoPartition is the partition of a send for which none was chosen.
const NoPartition PartitionID = -1

// RecordID is the identity of a record: the number of its send, counted from 1.
type RecordID int64

// NoRecord is the identity of a record that carries none that can be recognised.
const NoRecord RecordID = 0

// ErrorID stands for an error text within one history. Zero is no error.
type ErrorID int32

// Offsets that stand for something other than a place in the log.
const (
	NoOffset  int64 = -1 // not known
	Beginning int64 = -2 // the target of a seek to the start of the log
	End       int64 = -3 // the target of a seek to the end of the log
)

// NoEpoch is the leader epoch of an answer that named none.
const NoEpoch int32 = -1

// Instant is a point in a history.
type Instant struct {
	Time  time.Duration // since the run began
	Order int64         // rises with Time, and differs between any two instants
}

// Never is the Time and the Order of a completion that did not happen.
const Never = math.MaxInt64

// Outcome is how an operation ended.
type Outcome uint8

// The outcomes.
const (
	Info Outcome = iota // it may have happened, or may happen yet; also whatever never completed
	OK                  // it happened
	Fail                // it certainly did not happen
)

// String gives Jepsen's name for the outcome.
func (o Outcome) String() string { return [...]string{"info", "ok", "fail"}[o] }

// Acks is what the acknowledgement of a send promises. The values are Kafka's.
type Acks int8

// The promises.
const (
	AcksAll    Acks = -1 // the record is committed, so readers can see it
	AcksNone   Acks = 0  // the record was handed to the network
	AcksLeader Acks = 1  // the record is in the leader's log
)

// Function is what an operation does.
type Function uint8

// The functions. The Recorder method of the same name describes each.
const (
	OpSend Function = iota
	OpPoll
	OpPollCorrupt
	OpAssign
	OpSeek
	OpResetOutOfRange
	OpResetTruncated
	OpPosition
	OpEndOffset
	OpCrash
	OpHeal
	OpExpectWrite
	OpExpectCatchUp
	OpFinalRead
	OpAssigned
	OpRevoked
	OpLost
	OpProcessed
	OpCommitOffsets
	OpFetchOffsets
	OpOffsetsExpired
	OpDeposed
	OpExpectCommitted
	OpExpectOwners
	OpInit
	OpTransaction
	OpStableOffset
	OpExpectStableOffset
	OpScan
	OpDeleteRecords
	OpTrimmed
)

// String names the function in lower case.
func (f Function) String() string {
	return [...]string{
		"send", "poll", "poll-corrupt", "assign", "seek", "reset-out-of-range", "reset-truncated",
		"position", "end-offset", "crash", "heal", "expect-write", "expect-catch-up", "final-read",
		"assigned", "revoked", "lost", "processed", "commit-offsets", "fetch-offsets", "offsets-expired",
		"deposed", "expect-committed", "expect-owners", "init", "transaction", "stable-offset",
		"expect-stable-offset", "scan", "delete-records", "trimmed",
	}[f]
}

// Op is one operation of one process.
type Op struct {
	Invoked   Instant
	Completed Instant // Never in both fields while the operation is open
	Process   Process
	Error     ErrorID
	Reads     Span // of History.Reads
	Marks     Span // of History.Marks
	// Transaction is the one that a send, a poll or an offset commit is part of, or NoTransaction.
	Transaction TransactionID
	Function    Function
	Outcome     Outcome
	Retried     bool // an offset commit went out more than once
}

// Span is the part of a side table from From up to To.
type Span struct{ From, To int32 }

// Send is one record that a producer tried to write.
type Send struct {
	Offset    int64  // as acknowledged, or NoOffset
	Checksum  uint64 // of key, value and headers
	Op        int32  // the index of the operation that holds its times and outcome
	Partition PartitionID
	content   int32 // its place in History.Contents, counted from 1; zero if it has none
	Acks      Acks
}

// Read is one record that a poll returned.
type Read struct {
	Offset    int64
	Record    RecordID // as the record claims, so perhaps that of no send
	Checksum  uint64
	Partition PartitionID
}

// Mark is a place in a partition that an operation names.
type Mark struct {
	Offset    int64
	Deadline  time.Duration // of an operation that expects progress
	Partition PartitionID
	// Epoch is that of the leader that gave an end offset, or the generation or
	// member epoch of an assignment.
	Epoch  int32
	Group  GroupID // of an operation on a group
	Broker int32   // the coordinator that answered a fetch or was deposed
}

// Send returns the send of a record, or nil if there is none.
func (h *History) Send(record RecordID) *Send {
	if record < 1 || record > RecordID(len(h.Sends)) {
		return nil
	}
	return &h.Sends[record-1]
}

// ReadsOf returns the records that op read, in order.
func (h *History) ReadsOf(op *Op) []Read { return h.Reads[op.Reads.From:op.Reads.To] }

// MarksOf returns the places that op names.
func (h *History) MarksOf(op *Op) []Mark { return h.Marks[op.Marks.From:op.Marks.To] }

// Mark returns the place of an operation that names exactly one.
func (h *History) Mark(op *Op) Mark { return h.Marks[op.Marks.From] }
