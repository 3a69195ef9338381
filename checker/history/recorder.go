package history

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/event"
)

// Recorder builds a History while clients run. It is not safe for concurrent use.
type Recorder struct {
	history    History
	clock      func() time.Duration
	order      int64 // of the latest instant
	digest     digest
	partitions map[event.Partition]PartitionID
	errors     map[string]ErrorID
	keys       map[string]KeyID
	// transactions holds, by Process, the one that its operations join, or NoTransaction.
	transactions []TransactionID
	firstOps     []int32 // by Process: none of its operations comes before
}

// NewRecorder returns an empty recorder. The clock must never go back.
func NewRecorder(clock func() time.Duration) *Recorder {
	return &Recorder{
		history:    History{Errors: []string{""}, Policies: map[string]Policy{}},
		clock:      clock,
		partitions: map[event.Partition]PartitionID{},
		errors:     map[string]ErrorID{"": 0},
		keys:       map[string]KeyID{},
	}
}

// Process adds a client. The name is only for reports.
func (r *Recorder) Process(name string) Process {
	r.history.Clients = append(r.history.Clients, Client{Name: name, Group: NoGroup})
	r.transactions = append(r.transactions, NoTransaction)
	r.firstOps = append(r.firstOps, int32(len(r.history.Ops)))
	r.digest.addText(name)
	return Process(len(r.history.Clients) - 1)
}

// Partition returns the id of a partition. Ids count from 0 in the order of first use.
func (r *Recorder) Partition(partition event.Partition) PartitionID {
	id, known := r.partitions[partition]
	if !known {
		id = PartitionID(len(r.history.Partitions))
		r.partitions[partition] = id
		r.history.Partitions = append(r.history.Partitions, partition)
		r.digest.addText(partition.String())
	}
	return id
}

// Now returns a new instant and stores nothing. Take one before a poll or a query.
func (r *Recorder) Now() Instant {
	r.order++
	return Instant{Time: r.clock(), Order: r.order}
}

// Digest is a hash of the times and contents of all that was recorded so far.
func (r *Recorder) Digest() uint64 { return uint64(r.digest) }

// Finish ends the observation and returns the history. Record nothing afterwards.
func (r *Recorder) Finish() *History {
	r.history.End = r.clock()
	return &r.history
}

// NextRecord returns the identity that the next Send will get, so that the
// record can carry it in a header that the checksum covers.
func (r *Recorder) NextRecord() RecordID { return RecordID(len(r.history.Sends) + 1) }

// Send records that a producer was handed a record. The order of a process's
// sends is the order that it intends. The partition may be NoPartition.
func (r *Recorder) Send(process Process, partition PartitionID, checksum uint64, acks Acks) RecordID {
	record := r.NextRecord()
	op := r.open(OpSend, process, r.Now())
	r.history.Ops[op].Transaction = r.transactionOf(process)
	r.history.Sends = append(reserve(r.history.Sends, 1),
		Send{Offset: NoOffset, Checksum: checksum, Op: op, Partition: partition, Acks: acks})
	r.digest.add(int64(partition), int64(checksum), int64(acks))
	return record
}

// SendOK completes a send as acknowledged. With AcksNone the offset is NoOffset.
func (r *Recorder) SendOK(record RecordID, partition PartitionID, offset int64) {
	r.completeSend(record, partition, offset, OK, 0)
}

// SendFail completes a send that certainly was not written, and never will be.
// The partition may be NoPartition.
func (r *Recorder) SendFail(record RecordID, partition PartitionID, reason string) {
	r.completeSend(record, partition, NoOffset, Fail, r.errorID(reason))
}

// SendInfo completes a send whose fate is unknown. The partition may be NoPartition.
func (r *Recorder) SendInfo(record RecordID, partition PartitionID, reason string) {
	r.completeSend(record, partition, NoOffset, Info, r.errorID(reason))
}

// Poll records a poll that has just returned. It copies reads, and ignores an empty poll.
func (r *Recorder) Poll(process Process, invoked Instant, reads []Read) {
	if len(reads) == 0 {
		return
	}
	op := r.open(OpPoll, process, invoked)
	r.history.Ops[op].Transaction = r.transactionOf(process)
	from := len(r.history.Reads)
	r.history.Reads = append(reserve(r.history.Reads, len(reads)), reads...)
	r.history.Ops[op].Reads = Span{int32(from), int32(len(r.history.Reads))}
	for _, read := range reads {
		r.digest.add(int64(read.Partition), read.Offset, int64(read.Record), int64(read.Checksum))
	}
	r.complete(op, OK, 0)
}

// PollCorrupt records a poll that has just failed on a corrupt batch at offset.
func (r *Recorder) PollCorrupt(process Process, invoked Instant, partition PartitionID, offset int64) {
	r.complete(r.open(OpPollCorrupt, process, invoked, Mark{Partition: partition, Offset: offset}), Fail, 0)
}

// Assign records that a consumer now reads exactly these partitions. It keeps
// its position in those that it had before, and may start anywhere in the others.
func (r *Recorder) Assign(process Process, partitions ...PartitionID) {
	r.note(OpAssign, process, marksFor(partitions, Mark{Offset: NoOffset})...)
}

// Seek records that the application moved a consumer to an offset, to Beginning or to End.
func (r *Recorder) Seek(process Process, partition PartitionID, offset int64) {
	r.note(OpSeek, process, Mark{Partition: partition, Offset: offset})
}

// ResetOutOfRange records that auto.offset.reset moved a consumer to an offset,
// to Beginning or to End. Record it before the poll in which it happened.
func (r *Recorder) ResetOutOfRange(process Process, partition PartitionID, offset int64) {
	r.note(OpResetOutOfRange, process, Mark{Partition: partition, Offset: offset})
}

// ResetTruncated records that a consumer found the log truncated and moved to
// offset. Record it before the poll in which it happened.
func (r *Recorder) ResetTruncated(process Process, partition PartitionID, offset int64) {
	r.note(OpResetTruncated, process, Mark{Partition: partition, Offset: offset})
}

// Position records the offset that a consumer says it will read next. It shows
// progress where there was nothing to read, and excuses no skip.
func (r *Recorder) Position(process Process, partition PartitionID, offset int64) {
	r.note(OpPosition, process, Mark{Partition: partition, Offset: offset})
}

// EndOffset records an answer that has just arrived to a query for the high
// watermark. A deposed leader may give a stale answer, which the checker can tell
// only from the answer's leader epoch. One with NoEpoch must be fresh.
func (r *Recorder) EndOffset(process Process, invoked Instant, partition PartitionID, offset int64, epoch int32) {
	r.complete(r.open(OpEndOffset, process, invoked, Mark{Partition: partition, Offset: offset, Epoch: epoch}), OK, 0)
}

// Crash records that a client died or was abandoned. Its open sends, offset
// commits and transaction end as Info, and it has no position or partition any more.
func (r *Recorder) Crash(process Process) {
	for i, end := r.firstOps[process], int32(len(r.history.Ops)); i < end; i++ {
		if op := &r.history.Ops[i]; op.Process == process && op.Completed.Order == Never && op.Function != OpFinalRead {
			r.complete(i, Info, r.errorID("the client crashed"))
		}
	}
	r.note(OpCrash, process)
}

// Heal records that the faults have ended. Open sends must complete by the
// deadline, and each later send gets as long as they do.
func (r *Recorder) Heal(deadline time.Duration) {
	r.note(OpHeal, NoProcess, Mark{Partition: NoPartition, Offset: NoOffset, Deadline: deadline})
}

// ExpectWrite records that some send to the partition must be acknowledged
// between now and the deadline.
func (r *Recorder) ExpectWrite(partition PartitionID, deadline time.Duration) {
	r.note(OpExpectWrite, NoProcess, Mark{Partition: partition, Offset: NoOffset, Deadline: deadline})
}

// ExpectCatchUp records that a consumer's position must reach offset by the
// deadline, as its polls, seeks, resets or a Position show.
func (r *Recorder) ExpectCatchUp(process Process, partition PartitionID, offset int64, deadline time.Duration) {
	r.note(OpExpectCatchUp, process, Mark{Partition: partition, Offset: offset, Deadline: deadline})
}

// FinalRead is a final read that has begun.
type FinalRead struct{ op int32 }

// FinalRead records that a fresh consumer begins to read a partition from its
// start, and must reach the end by the deadline. Record its polls as usual.
// Begin only when all that was acknowledged has had time to be committed, and
// ask for the end offset afterwards. A partition has at most one final read.
// The consumer counts as ReadCommitted, and must be so if there are transactions.
func (r *Recorder) FinalRead(process Process, partition PartitionID, deadline time.Duration) FinalRead {
	r.history.Clients[process].Isolation = ReadCommitted
	return FinalRead{r.open(OpFinalRead, process, r.Now(), Mark{Partition: partition, Offset: NoOffset, Deadline: deadline})}
}

// FinalReadOK records that a final read has reached end, the partition's high watermark.
func (r *Recorder) FinalReadOK(read FinalRead, end int64) {
	r.history.Marks[r.history.Ops[read.op].Marks.From].Offset = end
	r.digest.add(end)
	r.complete(read.op, OK, 0)
}

func (r *Recorder) completeSend(record RecordID, partition PartitionID, offset int64, outcome Outcome, reason ErrorID) {
	send := r.history.Send(record)
	if partition != NoPartition {
		send.Partition = partition
	}
	send.Offset = offset
	r.digest.add(int64(partition), offset)
	r.complete(send.Op, outcome, reason)
}

// marksFor repeats a mark for each partition.
func marksFor(partitions []PartitionID, mark Mark) []Mark {
	marks := make([]Mark, len(partitions))
	for i, partition := range partitions {
		mark.Partition = partition
		marks[i] = mark
	}
	return marks
}

// note records an operation that takes no time.
func (r *Recorder) note(function Function, process Process, marks ...Mark) {
	r.complete(r.open(function, process, r.Now(), marks...), OK, 0)
}

func (r *Recorder) open(function Function, process Process, invoked Instant, marks ...Mark) int32 {
	h := &r.history
	from := len(h.Marks)
	h.Marks = append(h.Marks, marks...)
	h.Ops = append(reserve(h.Ops, 1), Op{
		Invoked: invoked, Completed: Instant{Never, Never}, Process: process,
		Marks: Span{int32(from), int32(len(h.Marks))}, Function: function,
	})
	r.digest.add(int64(function), int64(process), int64(invoked.Time))
	for _, mark := range marks {
		r.digest.add(int64(mark.Partition), mark.Offset, int64(mark.Epoch), int64(mark.Deadline))
	}
	return int32(len(h.Ops) - 1)
}

func (r *Recorder) complete(index int32, outcome Outcome, reason ErrorID) {
	op := &r.history.Ops[index]
	op.Completed, op.Outcome, op.Error = r.Now(), outcome, reason
	r.digest.add(int64(index), int64(op.Completed.Time), int64(outcome))
}

func (r *Recorder) errorID(text string) ErrorID {
	id, known := r.errors[text]
	if !known {
		id = ErrorID(len(r.history.Errors))
		r.errors[text] = id
		r.history.Errors = append(r.history.Errors, text)
	}
	return id
}

// reserve makes room for count more elements by doubling. Left to itself,
// append would copy a large table five times over.
func reserve[T any](table []T, count int) []T {
	if len(table)+count <= cap(table) {
		return table
	}
	return slices.Grow(table, len(table)+count)
}
