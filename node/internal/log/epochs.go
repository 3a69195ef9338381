package log

import (
	"fmt"
	"sort"
)

// NoEpoch stands for a leader epoch that is not known.
const NoEpoch = -1

// epochs says where each leader epoch begins in a log. Epochs and offsets both rise strictly.
type epochs []epochStart

type epochStart struct {
	epoch  int32
	offset int64
}

// AssignEpoch begins a leader epoch at the end offset, as a new leader must.
func (l *Log) AssignEpoch(epoch int32) error {
	if l.closed {
		return errClosed
	}
	l.epochs.assign(epoch, l.EndOffset())
	return l.checkpointEpochs()
}

// LatestEpoch is the last leader epoch that the log knows, or NoEpoch.
func (l *Log) LatestEpoch() int32 { return l.epochs.latest() }

// EndOffsetForEpoch answers OffsetForLeaderEpoch (KIP-101, KIP-279): the latest known
// epoch up to the given one, and the offset at which the next known epoch begins.
// An epoch older than all known ones is given back as it is. For NoEpoch, or an
// epoch newer than all known ones, the answer is NoEpoch and -1.
func (l *Log) EndOffsetForEpoch(epoch int32) (foundEpoch int32, endOffset int64) {
	switch latest := l.epochs.latest(); {
	case epoch < 0 || epoch > latest:
		return NoEpoch, -1
	case epoch == latest:
		return epoch, l.EndOffset()
	}
	next := sort.Search(len(l.epochs), func(i int) bool { return l.epochs[i].epoch > epoch })
	if next > 0 {
		epoch = l.epochs[next-1].epoch
	}
	return epoch, l.epochs[next].offset
}

// EpochAt is the leader epoch that an offset belongs to, or NoEpoch.
func (l *Log) EpochAt(offset int64) int32 {
	next := sort.Search(len(l.epochs), func(i int) bool { return l.epochs[i].offset > offset })
	return l.epochs[:next].latest()
}

func (l *Log) checkpointEpochs() error {
	content := appendCheckpointHeader(nil, len(l.epochs))
	for _, start := range l.epochs {
		content = fmt.Appendf(content, "%d %d\n", start.epoch, start.offset)
	}
	changed, err := replaceIfChanged(l.store.fs, l.directory+"/"+epochsName, content)
	if changed {
		l.await(pendingSync{kind: checkpoint})
	}
	return err
}

func (e epochs) latest() int32 {
	if len(e) == 0 {
		return NoEpoch
	}
	return e[len(e)-1].epoch
}

// assign notes that the log's end, at offset, belongs to epoch, and reports whether
// that is news. It drops the entries that contradict it.
func (e *epochs) assign(epoch int32, offset int64) bool {
	if epoch < 0 || epoch == e.latest() {
		return false
	}
	e.truncate(offset)
	for e.latest() >= epoch {
		*e = (*e)[:len(*e)-1]
	}
	*e = append(*e, epochStart{epoch, offset})
	return true
}

// truncate drops the epochs that begin at or after offset.
func (e *epochs) truncate(offset int64) {
	for len(*e) > 0 && (*e)[len(*e)-1].offset >= offset {
		*e = (*e)[:len(*e)-1]
	}
}

// dropBefore forgets what lies below offset.
func (e *epochs) dropBefore(offset int64) {
	for len(*e) > 1 && (*e)[1].offset <= offset {
		*e = (*e)[1:]
	}
	if len(*e) > 0 {
		(*e)[0].offset = max((*e)[0].offset, offset)
	}
}
