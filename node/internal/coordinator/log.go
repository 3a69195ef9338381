package coordinator

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/replica"
	"github.com/kafsim/kafsim/sim"
)

// Replica is the part of a *replica.Partition that a coordinator uses.
type Replica interface {
	Name() event.Partition
	Leading() bool
	Leader() (id, epoch int32)
	StartOffset() int64
	EndOffset() int64
	HighWatermark() int64
	ReadOwn(offset int64, bytesMax int) ([]byte, *kerr.Error)
	AppendOwn(batch record.Batch, guard log.Guard) (log.Append, *kerr.Error)
	AppendMarker(producerID int64, producerEpoch int16, commit bool, coordinatorEpoch int32, transactionVersion int8) (log.Append, *kerr.Error)
	Publish()
	Watch(replica.Watcher)
	Unwatch(replica.Watcher)
}

// Log is a shard's way to its partition. It works for one leader epoch.
type Log struct {
	process   *sim.Process
	replica   Replica
	epoch     int32
	waiters   []waiter // by endOffset
	expiry    *sim.Timer
	releasing bool // PartitionChanged is on the stack
	closed    bool
}

type waiter struct {
	endOffset int64
	deadline  time.Duration
	done      func(*kerr.Error)
}

func newLog(process *sim.Process, replica Replica) *Log {
	l := &Log{process: process, replica: replica}
	_, l.epoch = replica.Leader()
	l.expiry = process.NewTimer(l.expire)
	replica.Watch(l)
	return l
}

// Partition is the partition of the internal topic.
func (l *Log) Partition() event.Partition { return l.replica.Name() }

// Epoch is the coordinator's epoch: the leader epoch of its partition.
func (l *Log) Epoch() int32 { return l.epoch }

// Append writes the keys and values of one or more records as one batch. After an
// error nothing was written: it is NOT_COORDINATOR once the shard is unloaded, and
// otherwise the partition's own, such as NOT_ENOUGH_REPLICAS.
func (l *Log) Append(records ...record.Record) *kerr.Error { return l.AppendFor(nil, records...) }

// Transaction is a producer's open transaction, with the guard that verifying it gave.
type Transaction struct {
	ProducerID    int64
	ProducerEpoch int16
	Guard         log.Guard
}

// AppendFor is Append as part of a transaction, unless that is nil.
func (l *Log) AppendFor(transaction *Transaction, records ...record.Record) *kerr.Error {
	if l.closed {
		return kerr.NotCoordinator
	}
	var builder record.Builder
	for _, r := range records {
		r.Timestamp = l.process.WallMillis()
		builder.Append(r)
	}
	batch, guard := builder.Build(), log.NoGuard
	if transaction != nil {
		batch.SetTransactional(transaction.ProducerID, transaction.ProducerEpoch, 0)
		guard = transaction.Guard
	}
	return l.publish(l.replica.AppendOwn(batch, guard))
}

// AppendMarker ends a producer's transaction in the partition.
func (l *Log) AppendMarker(marker record.Marker, transactionVersion int8) *kerr.Error {
	if l.closed {
		return kerr.NotCoordinator
	}
	return l.publish(l.replica.AppendMarker(marker.ProducerID, marker.ProducerEpoch, marker.Commit, marker.CoordinatorEpoch, transactionVersion))
}

func (l *Log) publish(_ log.Append, err *kerr.Error) *kerr.Error {
	if err == nil {
		l.replica.Publish()
	}
	return err
}

// AwaitCommit calls done exactly once, perhaps at once: with nil when all that has
// been appended so far is committed, with REQUEST_TIMED_OUT after the timeout, which
// may be sim.Never, or with NOT_COORDINATOR on unload. After an error the records may
// still commit. The calls with nil come in the order of the waits.
func (l *Log) AwaitCommit(timeout time.Duration, done func(*kerr.Error)) {
	if l.closed {
		done(kerr.NotCoordinator)
		return
	}
	w := waiter{l.replica.EndOffset(), l.process.Deadline(timeout), done}
	l.waiters = append(l.waiters, w)
	if w.endOffset > l.replica.HighWatermark() {
		l.expiry.FireBy(w.deadline)
	}
	l.PartitionChanged()
}

// PartitionChanged implements replica.Watcher.
func (l *Log) PartitionChanged() {
	if l.releasing {
		return
	}
	l.releasing = true
	for len(l.waiters) > 0 && l.waiters[0].endOffset <= l.replica.HighWatermark() {
		l.release(0, nil)
	}
	l.releasing = false
}

func (l *Log) release(position int, err *kerr.Error) {
	done := l.waiters[position].done
	if l.waiters = slices.Delete(l.waiters, position, position+1); len(l.waiters) == 0 {
		l.expiry.Stop()
	}
	done(err)
}

func (l *Log) expire() {
	due := func(w waiter) bool { return w.deadline <= l.process.Now() }
	for i := slices.IndexFunc(l.waiters, due); i >= 0; i = slices.IndexFunc(l.waiters, due) {
		l.release(i, kerr.RequestTimedOut)
	}
	for _, w := range l.waiters {
		l.expiry.FireBy(w.deadline)
	}
}

func (l *Log) close() {
	l.closed = true
	l.replica.Unwatch(l)
	for len(l.waiters) > 0 {
		l.release(0, kerr.NotCoordinator)
	}
}
