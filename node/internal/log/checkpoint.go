package log

import (
	"fmt"
	"strings"

	"github.com/kafsim/kafsim/node/event"
)

// offsetCheckpoint is a file that holds one offset for each of a store's logs.
type offsetCheckpoint struct {
	name   string
	offset func(*Log) int64
	stale  bool // an offset or the set of logs changed since the file was written
}

// checkpoint writes the file if it is stale.
func (s *Store) checkpoint(file *offsetCheckpoint) error {
	if !file.stale {
		return nil
	}
	file.stale = false
	content := appendCheckpointHeader(nil, len(s.logs))
	for _, l := range s.logs {
		content = fmt.Appendf(content, "%s %d %d\n", l.partition.Topic, l.partition.Index, file.offset(l))
	}
	_, err := replaceIfChanged(s.fs, file.name, content)
	return err
}

// checkpointAll writes both files, whatever changed.
func (s *Store) checkpointAll() error {
	s.recoveryPoints.stale, s.highWatermarks.stale = true, true
	if err := s.checkpoint(&s.recoveryPoints); err != nil {
		return err
	}
	return s.checkpoint(&s.highWatermarks)
}

// readCheckpoint skips damaged lines. That leaves their offsets at zero, which is always safe.
func (s *Store) readCheckpoint(file *offsetCheckpoint) (map[event.Partition]int64, error) {
	content, err := readOptional(s.fs, file.name)
	offsets := map[event.Partition]int64{}
	for line := range strings.Lines(string(content)) {
		var partition event.Partition
		var offset int64
		if _, damaged := fmt.Sscanf(line, "%s %d %d\n", &partition.Topic, &partition.Index, &offset); damaged == nil {
			offsets[partition] = offset
		}
	}
	return offsets, err
}

// appendCheckpointHeader begins any of Kafka's checkpoint files: a version, then the number of lines to come.
func appendCheckpointHeader(out []byte, lines int) []byte { return fmt.Appendf(out, "0\n%d\n", lines) }
