package history

import "time"

// GroupID stands for a consumer group within one history.
type GroupID int32

// NoGroup is the group of a client that is a member of none.
const NoGroup GroupID = -1

// Promise is what a group's application guarantees for each record. Zero is nothing.
type Promise uint8

// The promises.
const (
	AtLeastOnce Promise = 1 << iota
	AtMostOnce
	// HandsOver is that a member commits only what it has processed, and all of
	// that before it gives a partition up in order.
	HandsOver
	ExactlyOnce = AtLeastOnce | AtMostOnce
)

// Group is what was declared about a consumer group.
type Group struct {
	Name    string
	Topics  []string // whose records the promise covers
	Promise Promise
}

// Effect says that a member acted on a record in the outside world.
type Effect struct {
	Offset    int64
	Record    RecordID
	Op        int32
	Partition PartitionID
}

// Offset is a group's place in a partition: the next offset to read, or NoOffset for none.
type Offset struct {
	Partition PartitionID
	Offset    int64
}

// AnyBroker is the coordinator of a fetch when the client does not say who answered.
const AnyBroker int32 = -1

// Group adds a consumer group, and what it promises for the records of some topics.
func (r *Recorder) Group(name string, promise Promise, topics ...string) GroupID {
	r.history.Groups = append(r.history.Groups, Group{Name: name, Topics: topics, Promise: promise})
	r.digest.addText(name)
	return GroupID(len(r.history.Groups) - 1)
}

// Member declares a consumer to be a member of a group. The instance id is empty
// unless it is a static member. A member that comes back is a new Process.
func (r *Recorder) Member(process Process, group GroupID, instanceID string) {
	client := &r.history.Clients[process]
	client.Group, client.InstanceID = group, instanceID
}

// Assigned records that a member's listener was given partitions, in addition to
// those that it keeps. The epoch is the generation or member epoch that came with
// the assignment. Record a call with no partitions too: it confirms the others.
func (r *Recorder) Assigned(process Process, epoch int32, added ...PartitionID) {
	if len(added) == 0 {
		added = []PartitionID{NoPartition}
	}
	r.rebalance(OpAssigned, process, epoch, added)
}

// Revoked records that a member gave partitions up.
func (r *Recorder) Revoked(process Process, partitions ...PartitionID) {
	r.rebalance(OpRevoked, process, NoEpoch, partitions)
}

// Lost records that a member found out that partitions had been taken from it.
func (r *Recorder) Lost(process Process, partitions ...PartitionID) {
	r.rebalance(OpLost, process, NoEpoch, partitions)
}

func (r *Recorder) rebalance(function Function, process Process, epoch int32, partitions []PartitionID) {
	r.note(function, process, marksFor(partitions, Mark{Offset: NoOffset, Epoch: epoch, Group: r.history.Clients[process].Group})...)
}

// Processed records that a member acted on records that it had polled. An effect
// that the application recognises as a repeat, and leaves out, is not recorded.
func (r *Recorder) Processed(process Process, reads ...Read) {
	if len(reads) == 0 {
		return
	}
	h, op := &r.history, r.open(OpProcessed, process, r.Now())
	h.Effects = reserve(h.Effects, len(reads))
	for _, read := range reads {
		h.Effects = append(h.Effects, Effect{Offset: read.Offset, Record: read.Record, Op: op, Partition: read.Partition})
		r.digest.add(int64(read.Record))
	}
	r.complete(op, OK, 0)
}

// Commit is an offset commit that has begun.
type Commit struct{ op int32 }

// CommitOffsets records that a client begins to commit offsets, by hand or
// automatically. If the process has a transaction open, they are part of it.
// Every commit of a group must be recorded before it goes out.
func (r *Recorder) CommitOffsets(process Process, group GroupID, offsets ...Offset) Commit {
	op := r.open(OpCommitOffsets, process, r.Now(), offsetMarks(group, AnyBroker, offsets)...)
	if id := r.transactionOf(process); id != NoTransaction && r.history.Ops[r.history.Transaction(id).Op].Process == process {
		r.history.Ops[op].Transaction = id
	}
	return Commit{op}
}

// CommitRetried records that the client sent a commit again after an attempt that
// may yet land, or that it cannot rule this out. Whatever its outcome, the commit
// may then take effect at any later time, and more than once.
func (r *Recorder) CommitRetried(commit Commit) { r.history.Ops[commit.op].Retried = true }

// CommitEnded completes a commit. It is Fail only if no attempt stored any of the offsets.
func (r *Recorder) CommitEnded(commit Commit, outcome Outcome, reason string) {
	r.complete(commit.op, outcome, r.errorID(reason))
}

// FetchOffsets records an answer that has just arrived to a query for committed
// offsets, and the broker that gave it or AnyBroker. If the group commits in
// transactions, the query must have required stable offsets, as a consumer's does.
func (r *Recorder) FetchOffsets(process Process, invoked Instant, group GroupID, coordinator int32, offsets ...Offset) {
	r.complete(r.open(OpFetchOffsets, process, invoked, offsetMarks(group, coordinator, offsets)...), OK, 0)
}

// OffsetsExpired records that a coordinator deleted offsets, because they expired
// or the group was deleted. The group's generations may then start over.
func (r *Recorder) OffsetsExpired(group GroupID, partitions ...PartitionID) {
	r.note(OpOffsetsExpired, NoProcess, marksFor(partitions, Mark{Offset: NoOffset, Group: group})...)
}

// Deposition is a time in which a former coordinator may not know that it is one.
type Deposition struct{ op int32 }

// Deposed records that a group's partition of __consumer_offsets has just been
// taken from a broker. Until DeposedEnded, a fetch that this broker or AnyBroker
// answers may miss the commits from now on, but none from before.
func (r *Recorder) Deposed(group GroupID, broker int32) Deposition {
	return Deposition{r.open(OpDeposed, NoProcess, r.Now(), Mark{Partition: NoPartition, Offset: NoOffset, Group: group, Broker: broker})}
}

// DeposedEnded records that the broker has learned of a later epoch, or stopped.
func (r *Recorder) DeposedEnded(deposition Deposition) { r.complete(deposition.op, OK, 0) }

// ExpectCommitted records that a group's committed offset must have reached offset
// by the deadline, as an acknowledged commit or a fetch shows.
func (r *Recorder) ExpectCommitted(group GroupID, partition PartitionID, offset int64, deadline time.Duration) {
	r.note(OpExpectCommitted, NoProcess, Mark{Partition: partition, Offset: offset, Deadline: deadline, Group: group})
}

// ExpectOwners records that a group must be stable at some moment between now and
// the deadline: each of the partitions has exactly one live owner.
func (r *Recorder) ExpectOwners(group GroupID, deadline time.Duration, partitions ...PartitionID) {
	if len(partitions) > 0 {
		r.note(OpExpectOwners, NoProcess, marksFor(partitions, Mark{Offset: NoOffset, Deadline: deadline, Group: group})...)
	}
}

func offsetMarks(group GroupID, broker int32, offsets []Offset) []Mark {
	marks := make([]Mark, len(offsets))
	for i, offset := range offsets {
		marks[i] = Mark{Partition: offset.Partition, Offset: offset.Offset, Group: group, Broker: broker}
	}
	return marks
}
