package program

import (
	"errors"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/transfer"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/outside"
	"github.com/kafsim/kafsim/sim"
)

// sink has a connector take what the producers offer to a file or a table.
type sink struct {
	*installation
	feed      *feed
	committed map[transfer.Stream]int64 // the furthest offset that a task has passed
}

func newSink(rig *Rig) *sink {
	s := &sink{installation: newInstallation(rig), feed: newFeed(rig, rig.Scenario.Topics), committed: map[transfer.Stream]int64{}}
	rig.frame = s.frame
	s.system.OnAppend = func(stream outside.Stream, row outside.Row) {
		s.arrive(transfer.Place{Stream: outsideStream(stream), Position: row.Position}, []byte(row.Text), "")
	}
	return s
}

// frame puts a record into the connector's format, unless it is to be poison.
func (s *sink) frame(record *client.Record, id history.RecordID, random *sim.Rand) {
	encode := func(converter connect.Converter, data []byte) []byte {
		if encoded, err := converter.Encode(record.Topic, connect.String(string(data))); err == nil && data != nil {
			return encoded
		}
		return data // its converter takes only bytes
	}
	record.Key, record.Value = encode(s.Connector.Key, record.Key), numberedText(id, record.Value)
	if !random.Percent(s.rig.Scenario.Workload.Poison) {
		record.Value = encode(s.Connector.Value, record.Value)
	}
}

func (s *sink) arrive(place transfer.Place, content []byte, by string) {
	now := s.rig.Operator.Process.Now()
	s.route.Attempts = append(s.route.Attempts, transfer.Attempt{
		Note: transfer.Note{Place: place, By: by, Time: now}, Fingerprint: fingerprintOf(content), Acknowledged: true, AcknowledgedAt: now,
	})
}

func (s *sink) Prepare(deadline time.Duration) error {
	observe := func(_ *instance, _ connect.TaskID, run string) connect.Observer {
		return &sinkRun{watcher{crew: s.crew, connector: s.Connector.Name, run: run}, s}
	}
	if err := s.install(deadline, observe, func(*instance) {}); err != nil {
		return err
	}
	return s.feed.prepare(deadline)
}

func (s *sink) Offer(end time.Duration) {
	s.feed.begin(end)
	s.audit.watch(end)
}

func (s *sink) Settle(deadline time.Duration) { s.feed.settle(deadline) }

func (s *sink) ReadAll(deadline time.Duration) {
	s.feed.seal(deadline)
	readAll(s.audit, s.tail, deadline)
	operator := s.rig.Operator.Process
	deadline = max(deadline, operator.Deadline(time.Minute))
	s.route.Origins = s.readTopics(deadline, s.rig.hasTopic)
	s.finish(deadline+2*min(s.Connector.Consumer.SessionTimeout, WaitMax), func() bool {
		return !slices.ContainsFunc(s.route.Origins, func(log transfer.Log) bool {
			return len(log.Entries) > 0 && s.committed[log.Stream] <= log.Entries[len(log.Entries)-1].Position
		})
	})
	s.route.Copies = s.readOutside()
	s.addLateOrigins()
	s.route.DeadLetters = s.readTopics(operator.Deadline(time.Minute), func(topic string) bool { return topic == s.Connector.DeadLetters.Name })
}

// addLateOrigins allows for the requests of a dead producer, which can land after the topics
// were read. The sink need not have taken such records, but it may have.
func (s *sink) addLateOrigins() {
	unknown := map[uint64]bool{}
	for _, attempt := range s.route.Attempts {
		unknown[attempt.Fingerprint] = true
	}
	for _, log := range s.route.Origins {
		for _, entry := range log.Entries {
			delete(unknown, entry.Fingerprint)
		}
	}
	if len(unknown) == 0 {
		return
	}
	for _, log := range s.readTopics(s.rig.Operator.Process.Deadline(time.Minute), s.rig.hasTopic) {
		for len(log.Entries) > 0 && !unknown[log.Entries[len(log.Entries)-1].Fingerprint] {
			log.Entries = log.Entries[:len(log.Entries)-1]
		}
		if i := slices.IndexFunc(s.route.Origins, func(known transfer.Log) bool { return known.Stream == log.Stream }); i >= 0 && len(log.Entries) > len(s.route.Origins[i].Entries) {
			s.route.Origins[i] = log
		}
	}
}

// sinkRun notes in the route what one run of a sink task does.
type sinkRun struct {
	watcher
	sink *sink
}

func (r *sinkRun) DeadLettered(record client.ConsumerRecord) {
	r.sink.arrive(transfer.Place{}, record.Value, r.run)
}

func (r *sinkRun) Skipped(record client.ConsumerRecord) {
	r.sink.route.Attempts = append(r.sink.route.Attempts, transfer.Attempt{
		Note: r.sink.rig.noteOn(record.Partition, record.Offset, r.run), Fingerprint: fingerprintOf(record.Value), Failure: errors.New("its converter refused it"),
	})
}

func (r *sinkRun) Committing(offsets []client.Offset) {
	for _, offset := range offsets {
		note := r.sink.rig.noteOn(offset.Partition, offset.Offset-1, r.run)
		r.sink.route.Stored = append(r.sink.route.Stored, note)
		r.sink.committed[note.Stream] = max(r.sink.committed[note.Stream], offset.Offset)
	}
}
