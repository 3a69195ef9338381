package log

import "slices"

// syncKind says what Kafka would not do until a sync has ended.
type syncKind int8

const (
	background syncKind = iota // nothing: it does not wait
	checkpoint                 // fetch again
	truncation                 // fetch again, or begin a segment
	demanded                   // fetch again, or count the appends that reached flush.messages
)

// pendingSync is a sync that the log waits for.
type pendingSync struct {
	kind    syncKind
	durable int64 // the recovery point once it has ended; at most EndOffset
	settled int64 // if demanded, the end offset before those appends; at most EndOffset
	waiters []func()
}

// SettledOffset is the end offset, less the appends that wait for a sync that
// flush.messages demands. A leader acknowledges and commits only what is below it.
func (l *Log) SettledOffset() int64 {
	for i := range l.syncs {
		if l.syncs[i].kind == demanded {
			return max(l.syncs[i].settled, l.StartOffset())
		}
	}
	return l.EndOffset()
}

// Busy reports whether Kafka would be blocked on the disk for this log now. A
// follower must not fetch or append while it is.
func (l *Log) Busy() bool { return l.lastBlockingSync() != nil }

// WhenSettled runs next when all that keeps the log Busy now has ended, and at once
// if nothing does. Later appends do not delay it.
func (l *Log) WhenSettled(next func()) {
	if sync := l.lastBlockingSync(); sync != nil {
		sync.waiters = append(sync.waiters, next)
		return
	}
	next()
}

func (l *Log) lastBlockingSync() *pendingSync {
	for i := len(l.syncs) - 1; i >= 0; i-- {
		if l.syncs[i].kind != background {
			return &l.syncs[i]
		}
	}
	return nil
}

func (l *Log) truncating() bool {
	return slices.ContainsFunc(l.syncs, func(sync pendingSync) bool { return sync.kind == truncation })
}

// flushIfDemanded follows the appends from endBefore on.
func (l *Log) flushIfDemanded(endBefore int64) {
	if l.EndOffset() > endBefore && l.EndOffset()-l.flushedOffset >= l.config.FlushMessages {
		l.flush(pendingSync{kind: demanded, settled: endBefore})
	}
}

// flushIfOverdue is the flush scheduler's visit.
func (l *Log) flushIfOverdue() {
	if l.flushedOffset < l.EndOffset() && l.store.process.Now()-l.flushedAt >= l.config.FlushInterval {
		l.flush(pendingSync{})
	}
}

// flush queues a sync of everything appended so far.
func (l *Log) flush(sync pendingSync) {
	l.active().file.Sync()
	l.flushedOffset, l.flushedAt = l.EndOffset(), l.store.process.Now()
	sync.durable = l.flushedOffset
	l.await(sync)
}

// await keeps sync pending until the disk has done all that is queued now.
func (l *Log) await(sync pendingSync) {
	l.syncs = append(l.syncs, sync)
	l.store.fs.AfterSync(l.onSyncEnded)
}

func (l *Log) syncEnded() {
	sync := l.syncs[0]
	l.syncs[0] = pendingSync{}
	l.syncs = l.syncs[1:]
	l.setRecoveryPoint(max(l.recoveryPoint, sync.durable))
	for _, next := range sync.waiters {
		next()
	}
}

func (l *Log) setRecoveryPoint(offset int64) {
	if offset != l.recoveryPoint {
		l.recoveryPoint = offset
		l.store.recoveryPoints.stale = true
	}
}
