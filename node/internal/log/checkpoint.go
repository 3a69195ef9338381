package log

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/event"
)

// offsetCheckpoint is a file that holds one offset for each of a store's logs.
type offsetCheckpoint struct {
	name   string
	offset func(*Log) int64
	sparse bool // it leaves out the logs whose offset is zero
	stale  bool // an offset or the set of logs changed since the file was written
}

// checkpointed is what the checkpoint files say of one log.
type checkpointed struct{ recoveryPoint, highWatermark, startOffset, cleanedOffset int64 }

// checkpoint writes those of the files that are stale.
func (s *Store) checkpoint(files ...*offsetCheckpoint) error {
	for _, file := range files {
		if !file.stale {
			continue
		}
		file.stale = false
		if _, err := replaceIfChanged(s.fs, file.name, s.encodeCheckpoint(file)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) encodeCheckpoint(file *offsetCheckpoint) []byte {
	lines, count := s.scratch[:0], 0
	for _, l := range s.logs {
		if offset := file.offset(l); offset != 0 || !file.sparse {
			lines = append(strconv.AppendInt(append(lines, l.checkpointKey...), offset, 10), '\n')
			count++
		}
	}
	s.scratch = lines
	return append(appendCheckpointHeader(nil, count), lines...)
}

// checkpointAll writes every file, whatever changed.
func (s *Store) checkpointAll() error {
	files := []*offsetCheckpoint{&s.recoveryPoints, &s.highWatermarks, &s.startOffsets, &s.cleanedOffsets}
	for _, file := range files {
		file.stale = true
	}
	return s.checkpoint(files...)
}

// checkpointKey is how a partition's line begins.
func checkpointKey(partition event.Partition) string {
	return partition.Topic + " " + strconv.Itoa(int(partition.Index)) + " "
}

// readCheckpoint skips damaged lines. That leaves their offsets at zero, which is always safe.
func (s *Store) readCheckpoint(file *offsetCheckpoint) (byKey map[string]int64, err error) {
	content, err := readOptional(s.fs, file.name)
	byKey = map[string]int64{}
	for line := range strings.Lines(string(content)) {
		keyEnd := strings.LastIndexByte(line, ' ') + 1
		if offset, damaged := strconv.ParseUint(strings.TrimSuffix(line[keyEnd:], "\n"), 10, 63); damaged == nil {
			byKey[line[:keyEnd]] = int64(offset)
		}
	}
	return byKey, err
}

// appendCheckpointHeader begins any of Kafka's checkpoint files: a version, then the number of lines to come.
func appendCheckpointHeader(out []byte, lines int) []byte { return fmt.Appendf(out, "0\n%d\n", lines) }
