package checker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

var orders = event.Partition{Topic: "orders"}

// The clients of a transcript, and its partition.
const (
	alice, bob    history.Process     = 0, 1 // producers
	carol, dave   history.Process     = 2, 3 // consumers
	finalReader   history.Process     = 4
	onlyPartition history.PartitionID = 0
)

// transcript writes a history by hand. Every instant is a millisecond after the last.
type transcript struct {
	*history.Recorder
	now  time.Duration
	acks history.Acks
}

func newTranscript() *transcript {
	s := &transcript{acks: history.AcksAll}
	s.Recorder = history.NewRecorder(func() time.Duration { s.now += time.Millisecond; return s.now })
	for _, name := range []string{"alice", "bob", "carol", "dave", "final"} {
		s.Process(name)
	}
	s.Partition(orders)
	return s
}

func checksum(record history.RecordID) uint64 { return uint64(record) * 31 }

func (s *transcript) send(producer history.Process) history.RecordID {
	return s.Send(producer, onlyPartition, checksum(s.NextRecord()), s.acks)
}

func (s *transcript) ack(record history.RecordID, offset int64) {
	s.SendOK(record, onlyPartition, offset)
}

// write sends a record for each offset, and has it acknowledged there.
func (s *transcript) write(producer history.Process, offsets ...int64) {
	for _, offset := range offsets {
		s.ack(s.send(producer), offset)
	}
}

// poll reads records from an offset on.
func (s *transcript) poll(consumer history.Process, from int64, records ...history.RecordID) {
	var reads []history.Read
	for i, record := range records {
		if record != history.NoRecord {
			reads = append(reads, history.Read{Offset: from + int64(i), Record: record, Checksum: checksum(record)})
		}
	}
	s.Poll(consumer, s.Now(), reads)
}

func (s *transcript) endOffset(offset int64, epoch int32) {
	s.EndOffset(carol, s.Now(), onlyPartition, offset, epoch)
}

func (s *transcript) finalRead(records ...history.RecordID) {
	read := s.FinalRead(finalReader, onlyPartition, s.now+time.Minute)
	s.poll(finalReader, 0, records...)
	s.FinalReadOK(read, int64(len(records)))
}

// summarize gives each anomaly as its kind and offset.
func summarize(t assert.TestingT, anomalies []checker.Anomaly) []string {
	var lines []string
	for _, anomaly := range anomalies {
		assert.NotEmpty(t, anomaly.Kind.Meaning())
		assert.Regexp(t, `^[^%]+\.$`, anomaly.String())
		lines = append(lines, fmt.Sprintf("%s@%d", anomaly.Kind, anomaly.Offset))
	}
	return lines
}

// story is a history and the anomalies that it must show, no more and no fewer.
type story struct {
	name string
	tell func(s *transcript)
	want []string
}

func checkStories(t *testing.T, stories []story) { checkStoriesAfter(t, func(*transcript) {}, stories) }

func checkStoriesAfter(t *testing.T, prologue func(*transcript), stories []story) {
	for _, story := range stories {
		t.Run(story.name, func(t *testing.T) {
			s := newTranscript()
			prologue(s)
			story.tell(s)
			assert.Equal(t, story.want, summarize(t, checker.Check(s.Finish()).Anomalies))
		})
	}
}
