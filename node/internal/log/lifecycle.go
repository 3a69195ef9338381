package log

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/rare"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

const (
	cleanShutdownFormat = `{"version":0,"brokerEpoch":%d}`

	// startOffsetCheckpointInterval is log.flush.start.offset.checkpoint.interval.ms.
	startOffsetCheckpointInterval = time.Minute
)

type phase int8

const (
	opened phase = iota
	loading
	running
	stopped // by Close or by a disk error
)

// Assignment is a partition that the cluster's metadata places on this broker.
type Assignment struct {
	Partition event.Partition
	TopicID   [16]byte
	Config    config.Topic
}

// OpenStore finds out how the last process left the directory. It writes nothing.
func OpenStore(process *sim.Process, files *disk.FS, options Options) (*Store, error) {
	marker, err := readOptional(files, cleanShutdownName)
	if err != nil {
		return nil, err
	}
	s := &Store{
		process: process, fs: files, options: options, previousBrokerEpoch: -1,
		highWatermarks: offsetCheckpoint{name: highWatermarksName, offset: (*Log).HighWatermark},
		recoveryPoints: offsetCheckpoint{name: recoveryPointsName, offset: func(l *Log) int64 { return l.recoveryPoint }},
		startOffsets:   offsetCheckpoint{name: startOffsetsName, offset: (*Log).StartOffset, sparse: true},
		cleanedOffsets: offsetCheckpoint{name: cleanedOffsetsName, offset: func(l *Log) int64 { return l.cleanedOffset }, sparse: true},
	}
	var brokerEpoch int64
	if _, damaged := fmt.Sscanf(string(marker), cleanShutdownFormat, &brokerEpoch); damaged == nil {
		s.previousBrokerEpoch, s.wasClean = brokerEpoch, true
	}
	return s, nil
}

// PreviousBrokerEpoch is the epoch in which the broker last shut down cleanly. It is
// -1 if the last stop was not clean, so that data may be missing (KIP-966).
func (s *Store) PreviousBrokerEpoch() int64 { return s.previousBrokerEpoch }

// Load recovers or creates the logs of all assigned partitions, and removes every
// other directory as a stray: the metadata must be up to date. It calls done when all
// that it found is durable, and never if the disk fails or Close comes first.
func (s *Store) Load(assigned []Assignment, done func()) {
	sim.Assert(s.phase == opened, "a store is loaded once")
	s.phase = loading
	// The marker vouches for the files, so it must be gone for good before they change.
	err := s.fs.Remove(cleanShutdownName)
	s.fs.SyncNames()
	s.afterSync(err, func() {
		if s.phase != loading {
			return
		}
		s.afterSync(s.loadLogs(assigned), func() {
			if s.phase == loading {
				s.phase = running
				s.startTasks()
				done()
			}
		})
	})
}

// Close makes every log durable and then marks the shutdown as clean, unless
// loading never finished. It then calls done, but never if the disk fails. From
// the call on, logs refuse all writes.
func (s *Store) Close(brokerEpoch int64, done func()) {
	wasRunning := s.phase == running
	s.stop()
	if !wasRunning {
		rare.StoppedUnloaded.Reached(s.process)
	}
	if !wasRunning && !defect.FalseCleanShutdown.In(s.process) {
		s.fs.AfterSync(done)
		return
	}
	s.afterSync(s.sealLogs(), func() {
		err := s.checkpointAll()
		if err == nil {
			err = s.fs.ReplaceFile(cleanShutdownName, fmt.Appendf(nil, cleanShutdownFormat, brokerEpoch))
		}
		s.afterSync(err, done)
	})
}

func (s *Store) loadLogs(assigned []Assignment) error {
	recoveryPoints, recoveryErr := s.readCheckpoint(&s.recoveryPoints)
	highWatermarks, watermarkErr := s.readCheckpoint(&s.highWatermarks)
	startOffsets, startErr := s.readCheckpoint(&s.startOffsets)
	cleanedOffsets, cleanedErr := s.readCheckpoint(&s.cleanedOffsets)
	if err := cmp.Or(recoveryErr, watermarkErr, startErr, cleanedErr); err != nil {
		return err
	}
	if err := s.removeStrays(assigned); err != nil {
		return err
	}
	for _, each := range assigned {
		key := checkpointKey(each.Partition)
		saved := checkpointed{recoveryPoints[key], highWatermarks[key], startOffsets[key], cleanedOffsets[key]}
		if s.wasClean {
			saved.recoveryPoint = allDurable
		}
		if _, err := s.add(each, saved); err != nil {
			return err
		}
	}
	return s.checkpointAll()
}

// removeStrays removes the directories of partitions that are not assigned, or
// that belong to an earlier topic of the same name.
func (s *Store) removeStrays(assigned []Assignment) error {
	topicIDs := make(map[string][16]byte, len(assigned))
	for _, each := range assigned {
		topicIDs[each.Partition.String()] = each.TopicID
	}
	for _, directory := range s.fs.Directories() {
		content, err := readOptional(s.fs, directory+"/"+metadataName)
		if err != nil {
			return err
		}
		storedID, readable := decodeMetadata(content)
		if id, isAssigned := topicIDs[directory]; !isAssigned || readable && storedID != id {
			if err := s.fs.RemoveDirectory(directory); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) sealLogs() error {
	for _, l := range s.logs {
		if err := l.sealActive(); err != nil {
			return err
		}
	}
	return nil
}

// startTasks schedules Kafka's periodic work. The flush scheduler runs once after the
// initial delay and by default never again, so flush.ms alone does next to nothing.
func (s *Store) startTasks() {
	broker := &s.options.Broker
	s.schedule(broker.HighWatermarkCheckpointInterval, broker.HighWatermarkCheckpointInterval, func() { s.check(s.checkpoint(&s.highWatermarks)) })
	s.schedule(broker.InitialTaskDelay, broker.FlushOffsetCheckpointInterval, func() { s.check(s.checkpoint(&s.recoveryPoints)) })
	s.schedule(broker.InitialTaskDelay, broker.FlushSchedulerInterval, s.forEachLog((*Log).flushIfOverdue))
	s.schedule(broker.ProducerIDExpirationCheckInterval, broker.ProducerIDExpirationCheckInterval, s.forEachLog((*Log).expireProducers))
	s.schedule(broker.InitialTaskDelay, startOffsetCheckpointInterval, func() { s.check(s.checkpoint(&s.startOffsets)) })
	s.schedule(broker.InitialTaskDelay, broker.RetentionCheckInterval, s.enforceRetention)
	if broker.Cleaner {
		s.cleaner = s.process.After(0, s.clean)
		s.tasks = append(s.tasks, s.cleaner)
	}
}

func (s *Store) schedule(delay, interval time.Duration, task func()) {
	timer := s.process.Every(interval, task)
	timer.Reset(delay)
	s.tasks = append(s.tasks, timer)
}

func (s *Store) forEachLog(task func(*Log)) func() {
	return func() {
		for _, l := range s.logs {
			task(l)
		}
	}
}

// afterSync goes on with next once the step that gave err is durable, unless it failed.
func (s *Store) afterSync(err error, next func()) {
	if s.check(err) {
		s.fs.AfterSync(next)
	}
}

// check reports whether a step without a caller went well, and gives up the store if not.
func (s *Store) check(err error) bool {
	if err != nil {
		s.stop()
		s.options.Failed(err)
	}
	return err == nil
}

func (s *Store) stop() {
	s.phase = stopped
	for _, timer := range s.tasks {
		timer.Stop()
	}
	for _, l := range s.logs {
		l.closed = true
	}
}
