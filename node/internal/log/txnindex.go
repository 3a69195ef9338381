package log

import (
	"github.com/twmb/franz-go/pkg/kbin"
)

// A .txnindex file lists the transactions whose abort markers are in its segment.
// A segment without any has no such file.
const abortedVersion = 0

func appendAborted(out []byte, aborted Transaction) []byte {
	out = kbin.AppendInt16(out, abortedVersion)
	out = kbin.AppendInt64(out, aborted.ProducerID)
	out = kbin.AppendInt64(out, aborted.FirstOffset)
	out = kbin.AppendInt64(out, aborted.markerOffset)
	return kbin.AppendInt64(out, aborted.stableOffset)
}

// indexLastAborted adds the transaction that has just been aborted to the active segment's index.
func (l *Log) indexLastAborted() error {
	file, err := l.store.fs.Open(offsetPath(l.directory, l.active().baseOffset, abortedIndexSuffix))
	if err != nil {
		return err
	}
	return file.Append(appendAborted(nil, l.transactions.aborted[len(l.transactions.aborted)-1]))
}

// repairAbortedIndex makes a segment's file list its aborted transactions, whatever it held before.
func (l *Log) repairAbortedIndex(s *segment) error {
	var content []byte
	for _, aborted := range l.transactions.abortedFrom(s.baseOffset) {
		if aborted.markerOffset >= s.endOffset {
			break
		}
		content = appendAborted(content, aborted)
	}
	path := offsetPath(l.directory, s.baseOffset, abortedIndexSuffix)
	if len(content) == 0 {
		return l.store.fs.Remove(path)
	}
	_, err := replaceIfChanged(l.store.fs, path, content)
	return err
}
