package log

import (
	"slices"

	"github.com/kafsim/kafsim/internal/record"
)

// A compacted segment is written as a .cleaned file, which recovery discards. Once
// durable it is renamed to .swap, and from then on recovery finishes the exchange.

// replace exchanges a run of segments for their durable .cleaned file.
func (l *Log) replace(group []*segment) error {
	files, baseOffset, last := l.store.fs, group[0].baseOffset, group[len(group)-1]
	if err := files.Rename(offsetPath(l.directory, baseOffset, cleanedSuffix), offsetPath(l.directory, baseOffset, swapSuffix)); err != nil {
		return err
	}
	var replaced []int64
	for _, s := range group[1:] {
		replaced = append(replaced, s.baseOffset)
	}
	if err := l.swapIn(baseOffset, replaced); err != nil {
		return err
	}
	cleaned, err := openSegment(files, l.directory, baseOffset, last.modifiedAt)
	if err != nil {
		return err
	}
	if err := cleaned.scan(l.config.IndexIntervalBytes, func(record.Batch) bool { return true }); err != nil {
		return err
	}
	cleaned.endOffset = last.endOffset // only bit rot makes that a change
	cleaned.indexTimestampMax()
	first := slices.Index(l.segments, group[0])
	l.segments = slices.Replace(l.segments, first, first+len(group), cleaned)
	if err := cleaned.repair(); err != nil {
		return err
	}
	return l.repairAbortedIndex(cleaned)
}

// swapIn removes the later segments that a .swap file covers, and puts it in place of the first.
func (l *Log) swapIn(baseOffset int64, replaced []int64) error {
	for _, offset := range replaced {
		if err := removeSegment(l.store.fs, l.directory, offset); err != nil {
			return err
		}
	}
	return l.store.fs.Rename(offsetPath(l.directory, baseOffset, swapSuffix), offsetPath(l.directory, baseOffset, logSuffix))
}

// recoverSwaps deals with what an interrupted cleaner left.
func (l *Log) recoverSwaps() error {
	files := l.store.fs
	for _, baseOffset := range listOffsets(files, l.directory, swapSuffix) {
		content, err := files.ReadFile(offsetPath(l.directory, baseOffset, swapSuffix))
		if err != nil {
			return err
		}
		lastOffset := baseOffset
		for batch, broken := range record.Batches(content) {
			if broken == nil {
				lastOffset = batch.LastOffset()
			}
		}
		replaced := slices.DeleteFunc(listOffsets(files, l.directory, logSuffix), func(offset int64) bool {
			return offset <= baseOffset || offset > lastOffset
		})
		if err := l.swapIn(baseOffset, replaced); err != nil {
			return err
		}
	}
	return removeAbove(files, l.directory, -1, cleanedSuffix)
}

// allowGaps comes before the first gap in offsets is written, or any file of the cleaner.
func (l *Log) allowGaps() error {
	if l.gaps {
		return nil
	}
	l.gaps = true
	_, err := l.store.fs.Open(l.directory + "/" + gapsName)
	return err
}
