package log

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// Options configure a Store. All are required.
type Options struct {
	Broker config.Broker
	// Emit receives LogOpened, Appended, Truncated, LogRestarted, MarkerWritten, LogTrimmed and LogCompacted.
	Emit func(event.Event)
	// Failed receives the disk errors of Load, Close and the periodic tasks.
	Failed func(error)
}

// Store is one log directory: Kafka's log manager. Its life is OpenStore, Load,
// any number of Open and Delete, and Close.
type Store struct {
	process   *sim.Process
	fs        *disk.FS
	options   Options
	codecs    record.Codecs
	guardLast Guard

	phase               phase
	previousBrokerEpoch int64
	wasClean            bool
	tasks               []*sim.Timer
	cleaner             *sim.Timer // one of tasks; not pending while a round waits for the disk

	logs           []*Log // ordered by partition
	highWatermarks offsetCheckpoint
	recoveryPoints offsetCheckpoint
	startOffsets   offsetCheckpoint
	cleanedOffsets offsetCheckpoint
	scratch        []byte
}

// Open returns the log of a partition, and creates it if Load did not find it. A log
// of an earlier topic with that name is deleted first. The store must be loaded.
func (s *Store) Open(partition event.Partition, topicID [16]byte, topic config.Topic) (*Log, error) {
	sim.Assert(s.phase == running, "logs are opened only in a loaded store")
	if i, found := s.find(partition); found && s.logs[i].topicID == topicID {
		s.logs[i].SetConfig(topic)
		return s.logs[i], nil
	}
	if err := s.Delete(partition); err != nil {
		return nil, err
	}
	return s.add(Assignment{partition, topicID, topic}, checkpointed{})
}

// Delete removes a partition's log, if there is one. The store must be loaded.
func (s *Store) Delete(partition event.Partition) error {
	sim.Assert(s.phase == running, "logs are deleted only in a loaded store")
	i, found := s.find(partition)
	if !found {
		return nil
	}
	s.logs[i].closed = true
	s.logs = slices.Delete(s.logs, i, i+1)
	if err := s.fs.RemoveDirectory(partition.String()); err != nil {
		return err
	}
	return s.checkpointAll() // or a later topic of this name would inherit its offsets
}

func (s *Store) add(assigned Assignment, saved checkpointed) (*Log, error) {
	i, found := s.find(assigned.Partition)
	sim.Assert(!found, "a store has one log for a partition")
	l := &Log{store: s, partition: assigned.Partition, topicID: assigned.TopicID, directory: assigned.Partition.String(), config: assigned.Config}
	l.checkpointKey = checkpointKey(l.partition)
	l.onSyncEnded, l.verifications = l.syncEnded, map[int64]*verification{}
	if err := l.load(saved); err != nil {
		return nil, err
	}
	s.logs = slices.Insert(s.logs, i, l)
	return l, nil
}

func (s *Store) find(partition event.Partition) (int, bool) {
	return slices.BinarySearchFunc(s.logs, partition, func(l *Log, p event.Partition) int {
		return cmp.Or(cmp.Compare(l.partition.Topic, p.Topic), cmp.Compare(l.partition.Index, p.Index))
	})
}
