package program

import (
	"encoding/binary"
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

// source has a connector bring into a topic the rows that the database's own application writes.
type source struct {
	*installation
	payloads *payloads
	rows     history.RecordID
	end      time.Duration // of the traffic; zero until it begins

	runs    []*sourceRun
	resumed map[transfer.Stream]int64 // the furthest offset that a task has started from
	through map[transfer.Place]bool   // the rows that are known to be in Kafka, or dropped for good
}

func newSource(rig *Rig) *source {
	w := rig.Scenario.Workload
	return &source{
		installation: newInstallation(rig), payloads: newPayloads(rig.Operator.Process.Rand("rows"), w.Keys, w.RecordSize),
		resumed: map[transfer.Stream]int64{}, through: map[transfer.Place]bool{},
	}
}

func (s *source) Prepare(deadline time.Duration) error {
	if err := s.install(deadline, s.observe, s.write); err != nil {
		return err
	}
	if s.probe(); !s.rig.retry(deadline, func() bool { return s.failure != nil || s.caughtUp() }) || s.failure != nil {
		return s.unready()
	}
	return nil
}

func (s *source) Offer(end time.Duration) {
	s.end = end
	s.rig.announce()
	s.audit.watch(end)
}

func (s *source) Settle(deadline time.Duration) {
	s.rig.await(s.rig.Operator.Process, deadline, func() bool { return allCalm(s.rig.Workers) })
	s.probe()
	s.finish(deadline, s.caughtUp)
	if s.Worker.ExactlyOnce {
		awaitStable(s.audit, max(deadline, s.rig.Operator.Process.Now())+timeToAbort(s.rig.Scenario)+s.Connector.Producer.TransactionTimeout)
	}
}

func (s *source) ReadAll(deadline time.Duration) {
	s.route.Origins, s.route.Copies = s.readOutside(), s.readTopics(deadline, func(topic string) bool { return topic == s.Outside.Topic })
	readAll(s.audit, s.tail, deadline)
}

// write adds rows at a steady rate, for as long as the database's instance lives.
func (s *source) write(i *instance) {
	random, gap := i.process.Rand(i.name), time.Second/time.Duration(s.rig.Scenario.Workload.Rate)
	if !i.await(func() bool { return s.end != 0 }) {
		return
	}
	for ; i.process.Now() < s.end && !i.stopping; i.process.Sleep(random.Between(0, 2*gap)) {
		s.addRow(sim.Pick(random, s.Outside.Streams))
	}
}

func (s *source) addRow(stream outside.Stream) {
	s.rows++
	drawn := s.payloads.next("", s.rows)
	s.system.Append(stream, outside.Row{Key: string(drawn.Key), Text: string(numberedText(s.rows, drawn.Value))})
}

// probe adds a row to each stream, so that the connector has to show progress.
func (s *source) probe() {
	for _, stream := range s.Outside.Streams {
		s.addRow(stream)
	}
}

// caughtUp looks at each row, since a task can end with a later one written and an earlier one not.
func (s *source) caughtUp() bool {
	for _, stream := range s.Outside.Streams {
		origin := outsideStream(stream)
		for _, row := range slices.Backward(s.system.Rows(stream)) {
			if row.Position <= s.resumed[origin] {
				break
			}
			if !s.through[transfer.Place{Stream: origin, Position: row.Position}] {
				return false
			}
		}
	}
	return !slices.ContainsFunc(s.runs, func(r *sourceRun) bool { return r.open > 0 && r.process.Alive() })
}

// sourceRun puts the sends and the transactions of one run of a task into the history too.
type sourceRun struct {
	tracker
	*writer
	source          *source
	transactionalID string

	open        int // sends without an outcome
	initAt      history.Instant
	transaction history.TransactionID
	written     []transfer.Place // in that transaction
}

func (s *source) observe(i *instance, task connect.TaskID, run string) connect.Observer {
	streams := map[string]transfer.Stream{}
	for _, stream := range s.Outside.Streams {
		streams[stream.Name] = outsideStream(stream)
	}
	r := &sourceRun{source: s, transactionalID: s.Worker.TransactionalID(task), tracker: tracker{
		watcher:     watcher{crew: s.crew, connector: s.Connector.Name, run: run},
		fingerprint: func(record *client.Record) uint64 { return fingerprintOf(record.Value) },
		locate: func(source, offset connect.Fields) (*transfer.Route, transfer.Place) {
			name, position := outside.Origin(source, offset)
			return &s.route, transfer.Place{Stream: streams[name], Position: position}
		},
	}}
	r.writer = &writer{instance: i, rig: s.rig, id: s.rig.Recorder.Process(run), acks: history.Acks(s.Connector.Producer.Acks), cleanup: declareCleanup(s.rig)}
	i.clients, s.runs = append(i.clients, r.id), append(s.runs, r)
	return r
}

func (r *sourceRun) Resumed(source, offset connect.Fields) {
	r.tracker.Resumed(source, offset)
	_, place := r.locate(source, offset)
	r.source.resumed[place.Stream] = max(r.source.resumed[place.Stream], place.Position)
}

func (r *sourceRun) Sending(from *connect.SourceRecord, record *client.Record) func(client.Receipt, error) {
	recorder, tracked := r.rig.Recorder, r.tracker.Sending(from, record)
	_, place := r.locate(from.Source, from.Offset)
	record.Headers = []client.Header{{Key: identityHeader, Value: binary.BigEndian.AppendUint64(nil, uint64(recorder.NextRecord()))}}
	id := recorder.Send(r.id, history.NoPartition, checksumOf(record.Key, record.Value, record.Headers), r.acks)
	r.cleanup.sending(id, record, r.process.WallMillis())
	r.open++
	return func(receipt client.Receipt, err error) {
		tracked(receipt, err)
		r.record(id, receipt, err)
		switch r.open--; {
		case err != nil:
			if r.source.Connector.Tolerant && !r.source.Worker.ExactlyOnce && !errors.Is(err, client.ErrClosed) {
				r.source.through[place] = true
			}
		case r.transaction != history.NoTransaction:
			r.written = append(r.written, place)
		case !r.source.Worker.ExactlyOnce:
			r.source.through[place] = true
		}
	}
}

func (r *sourceRun) Transaction(step connect.TransactionStep, err error) {
	r.tracker.Transaction(step, err)
	switch recorder := r.rig.Recorder; {
	case step == connect.InitBegins:
		r.initAt = recorder.Now()
	case step == connect.InitEnds && err == nil:
		recorder.Init(r.id, r.initAt, r.transactionalID)
	case step == connect.TransactionBegins:
		r.transaction = recorder.Begin(r.id)
	case step == connect.CommitBegins:
		recorder.Committing(r.transaction)
	case step == connect.CommitEnds && err == nil:
		recorder.TransactionEnded(r.transaction, history.OK, "")
		for _, place := range r.written {
			r.source.through[place] = true
		}
		r.transaction, r.written = history.NoTransaction, r.written[:0]
	case step == connect.CommitEnds && !client.MaybeCommitted(err) && !errors.Is(err, client.ErrTimedOut) && !errors.Is(err, client.ErrClosed):
		recorder.TransactionEnded(r.transaction, history.Fail, err.Error())
	}
}

// Ended leaves whatever is still open with an unknown outcome.
func (r *sourceRun) Ended(err error) {
	r.tracker.Ended(err)
	r.rig.Recorder.Crash(r.id)
	r.clients = slices.DeleteFunc(r.clients, func(id history.Process) bool { return id == r.id })
}
