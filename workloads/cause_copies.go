package workloads

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/transfer"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// inquest explains the anomalies of one route.
type inquest struct {
	*trial
	route    *transfer.Route
	failure  error            // the latest of a task
	attempts map[uint64][]int // their places in the route, by fingerprint; nil until a cause is sought
}

func newInquest(t *trial, route *transfer.Route, failure error) *inquest {
	return &inquest{trial: t, route: route, failure: failure}
}

func (q *inquest) blame(a transfer.Anomaly) blame {
	var explanations []func(transfer.Anomaly) blame
	switch a.Kind {
	case checker.MissingCopy, checker.EarlyOffset:
		explanations = append(explanations, q.blameDisorder, q.blameTolerance, q.blameSinkConsumer, q.blameLostCopy, q.blameOversize)
	case checker.RepeatedCopy:
		explanations = append(explanations, q.blameSinkRepeat, q.blameResumption, q.blameProducerRetry)
	case checker.ReorderedCopy:
		explanations = append(explanations, q.blamePipelining, q.blameLostCopy, q.blameOversize)
	case checker.UnsafeTranslation:
		explanations = append(explanations, q.blameRivalCopiers)
	case checker.NeverProcessed:
		explanations = append(explanations, q.blameFreshStart, q.blameRivalCopiers)
	case checker.LostWithSite:
		return q.blameLostSite(a)
	case checker.Stuck:
		explanations = append(explanations, q.blamePoison, q.blameOversize, q.blameSlowLink)
	}
	for _, explain := range append(explanations, q.blameKafka) {
		if b := explain(a); b.cause != CauseBug {
			return b
		}
	}
	b := blameBug()
	if a.Kind == checker.Stuck && q.failure != nil {
		b.story = func() []string { return []string{"The latest failure of a task was: " + q.failure.Error() + "."} }
	}
	return b
}

// attemptsAt lists the places in the route of the attempts at a record, in the order of time.
func (q *inquest) attemptsAt(fingerprint uint64) []int {
	if q.attempts == nil {
		q.attempts = map[uint64][]int{}
		for i, attempt := range q.route.Attempts {
			q.attempts[attempt.Fingerprint] = append(q.attempts[attempt.Fingerprint], i)
		}
	}
	return q.attempts[fingerprint]
}

func (q *inquest) isSink() bool { return q.scenario.Workload.Program == scenario.ConnectSink }

// shuffles reports whether the connector hands its rows over in another order than their offsets.
func (q *inquest) shuffles() bool {
	return q.scenario.Connect.Connector != nil && !q.scenario.Connect.Outside.Ordered
}

// sender is the settings of whoever writes the copies to Kafka, and how --set names them.
type sender struct {
	exactlyOnce                bool
	producer                   config.Producer
	workerScope, producerScope string
}

func (q *inquest) sender() sender {
	c := q.scenario.Connect
	if c.Mirror == nil {
		return sender{c.Worker.ExactlyOnce, c.Connector.Producer, "connect.", "connector.producer.override."}
	}
	flow := c.Mirror.Flow(q.route.Origins[0].Site, q.route.Target)
	return sender{flow.Worker.ExactlyOnce, flow.Copier.Producer, "mirror." + flow.Target + ".", "mirror." + flow.String() + ".producer.override."}
}

func (s sender) adviseExactlyOnce() string {
	return s.workerScope + "exactly.once.source.support=enabled"
}

func told(cause Cause, advice []string, tell func(*story)) blame {
	return blame{cause: cause, advice: advice, story: func() []string {
		var s story
		tell(&s)
		return s.lines()
	}}
}

// resumedAfter finds the first task that started from a stored offset of a stream after a time.
func (q *inquest) resumedAfter(stream transfer.Stream, at time.Duration) (transfer.Note, bool) {
	i := slices.IndexFunc(q.route.Resumed, func(n transfer.Note) bool { return n.Stream == stream && n.Time >= at })
	if i < 0 {
		return transfer.Note{}, false
	}
	return q.route.Resumed[i], true
}

// blameDisorder looks for a connector that handed over a later row, whose offset was then stored, before an earlier one.
func (q *inquest) blameDisorder(a transfer.Anomaly) blame {
	if !q.shuffles() || a.PassedBy == nil {
		return blameBug()
	}
	passed := *a.PassedBy
	origin := q.route.Origins[slices.IndexFunc(q.route.Origins, func(log transfer.Log) bool { return log.Stream == passed.Stream })]
	row := slices.IndexFunc(origin.Entries, func(e transfer.Entry) bool { return e.Position == passed.Position })
	firstBy := func(fingerprint uint64) int {
		for _, i := range q.attemptsAt(fingerprint) {
			if q.route.Attempts[i].By == passed.By {
				return i
			}
		}
		return len(q.route.Attempts)
	}
	if row < 0 || firstBy(origin.Entries[row].Fingerprint) >= firstBy(a.Fingerprint) {
		return blameBug()
	}
	return told(CauseApplication, []string{"connector.order.by=id"}, func(s *story) {
		s.add(q.route.Attempts[firstBy(origin.Entries[row].Fingerprint)].Time,
			fmt.Sprintf("the connector gave %s the row at %v ahead of that at position %d", passed.By, passed.Place, a.Origin.Position))
		s.add(passed.Time, fmt.Sprintf("the later row was acknowledged and the earlier one was not, and the worker stored the offset %d", passed.Position))
		if next, found := q.resumedAfter(passed.Stream, passed.Time); found && a.Kind == checker.MissingCopy {
			s.add(next.Time, fmt.Sprintf("%s took over, and went on after position %d", next.By, next.Position))
			q.addStrikes(s, passed.Time, next.Time, nil)
		}
	})
}

// blameTolerance looks for a record that a tolerant task gave up.
func (q *inquest) blameTolerance(a transfer.Anomaly) blame {
	connector := q.scenario.Connect.Connector
	for _, i := range q.attemptsAt(a.Fingerprint) {
		attempt := q.route.Attempts[i]
		if attempt.Failure == nil || connector == nil || !connector.Tolerant {
			continue
		}
		advice := "connector.errors.tolerance=none"
		if q.isSink() {
			advice = "connector.errors.deadletterqueue.topic.name=dead-letters"
		}
		return told(CauseSettings, []string{advice}, func(s *story) {
			s.add(attempt.Time, fmt.Sprintf("%s dropped the record, as errors.tolerance=all lets it: %v", attempt.By, attempt.Failure))
		})
	}
	return blameBug()
}

// blameSinkConsumer looks for a sink whose consumer starts at the end, or commits what no flush has covered.
func (q *inquest) blameSinkConsumer(a transfer.Anomaly) blame {
	if !q.isSink() || len(q.attemptsAt(a.Fingerprint)) > 0 {
		return blameBug()
	}
	switch consumer := q.scenario.Connect.Connector.Consumer; {
	case consumer.AutoCommit:
		return stall("The sink's consumer commits by itself, whether or not the task has flushed.", "connector.consumer.override.enable.auto.commit=false")
	case consumer.OffsetReset != config.ResetEarliest && !slices.ContainsFunc(q.route.Stored, func(n transfer.Note) bool {
		return n.Stream == a.Origin.Stream && n.Position < a.Origin.Position
	}):
		return stall("The sink had no offset in the partition yet, and so a task began at its end.", "connector.consumer.override.auto.offset.reset=earliest")
	}
	return blameBug()
}

// blameLostCopy looks for a copy that was acknowledged, and that Kafka then lost.
func (q *inquest) blameLostCopy(a transfer.Anomaly) blame {
	for _, i := range q.attemptsAt(a.Fingerprint) {
		attempt := q.route.Attempts[i]
		if !attempt.Acknowledged || q.isSink() {
			continue
		}
		evidence := checker.Evidence{
			Function: history.OpSend, Process: attempt.By, Invoked: attempt.Time, Completed: attempt.AcknowledgedAt,
			Partition: attempt.Partition, Offset: attempt.Position, Acks: history.AcksAll,
		}
		if attempt.Position < 0 {
			evidence.Acks = history.AcksNone
		}
		if b := q.site(attempt.Site).blameGone(evidence); b.cause != CauseBug {
			b.advice = q.adviseReplicasOf(attempt.Partition.Topic, rescoped(b.advice, "producer.", q.sender().producerScope))
			return b
		}
	}
	return blameBug()
}

// blameSinkRepeat explains a row that a sink wrote again, which only a key can prevent.
func (q *inquest) blameSinkRepeat(a transfer.Anomaly) blame {
	outside, attempts := q.scenario.Connect.Outside, q.attemptsAt(a.Fingerprint)
	if !q.isSink() || outside.Upsert || len(attempts) < 2 {
		return blameBug()
	}
	first, again := q.route.Attempts[attempts[0]], q.route.Attempts[attempts[1]]
	cause, advice := CauseSettings, []string{"connector.insert.mode=upsert"}
	if outside.Streams[0].IsFile {
		cause, advice = CauseApplication, nil
	}
	return told(cause, advice, func(s *story) {
		s.add(first.Time, fmt.Sprintf("the sink wrote the record to %v", first.Place))
		s.add(again.Time, "it wrote the record again: a sink goes back to its last commit after a rebalance, and repeats a write that had no answer")
		q.addStrikes(s, first.Time, again.Time, nil)
	})
}

// blameResumption looks for a second task that started from an offset below a record which the first had sent.
func (q *inquest) blameResumption(a transfer.Anomaly) blame {
	attempts := q.attemptsAt(a.Fingerprint)
	if q.isSink() || len(attempts) < 2 {
		return blameBug()
	}
	first, again := q.route.Attempts[attempts[0]], q.route.Attempts[attempts[len(attempts)-1]]
	resumed := slices.IndexFunc(q.route.Resumed, func(n transfer.Note) bool {
		return n.By == again.By && n.Stream == a.Origin.Stream && n.Position < a.Origin.Position
	})
	sender := q.sender()
	if first.By == again.By || resumed < 0 || sender.exactlyOnce && !q.shuffles() {
		return blameBug()
	}
	cause, advice := CauseSettings, sender.adviseExactlyOnce()
	if sender.exactlyOnce {
		cause, advice = CauseApplication, "connector.order.by=id"
	}
	return told(cause, []string{advice}, func(s *story) {
		start := q.route.Resumed[resumed]
		s.add(first.Time, first.By+" sent the record")
		s.add(start.Time, fmt.Sprintf("%s took over from the last stored offset, %d, which did not cover the record", start.By, start.Position))
		s.add(again.Time, "it sent the record again")
		q.addStrikes(s, first.Time, start.Time, nil)
	})
}

// fateAt finds the batch that lies at a place in the end.
func (q *inquest) fateAt(place transfer.Place) (checker.Fate, bool) {
	return q.site(place.Site).fateOf(checker.Evidence{Function: history.OpPoll, Partition: place.Partition, Offset: place.Position, Completed: history.Never})
}

// blameProducerRetry looks for one send that a producer without idempotence got into the log twice.
func (q *inquest) blameProducerRetry(a transfer.Anomaly) blame {
	if q.isSink() {
		return blameBug()
	}
	first, foundFirst := q.fateAt(a.Others[0])
	again, foundAgain := q.fateAt(a.Others[1])
	if !foundFirst || !foundAgain || again.Request.ProducerID >= 0 || first.Request.Client != again.Request.Client || first.Request.CorrelationID == again.Request.CorrelationID {
		return blameBug()
	}
	return blame{cause: CauseSettings, advice: []string{q.sender().adviseExactlyOnce()}, story: func() []string {
		return q.site(a.Others[0].Site).tellRetry(a.Others[0].Partition, first, again)
	}}
}

// blamePipelining looks for a record that a retry put behind a later one.
func (q *inquest) blamePipelining(a transfer.Anomaly) blame {
	if q.isSink() {
		return blameBug()
	}
	sender, place := q.sender(), a.Others[0]
	fate, found := q.fateAt(place)
	if !found || fate.Request.ProducerID >= 0 || sender.producer.InFlightMax == 1 {
		return blameBug()
	}
	return told(CauseSettings, []string{sender.producerScope + "max.in.flight.requests.per.connection=1"}, func(s *story) {
		s.add(fate.AppendedAt, tellAppend(place.Partition, fate)+", behind a later one that had been in flight with it")
	})
}

// blamePoison looks for a task that fails at the same record whenever it is restarted.
func (q *inquest) blamePoison(transfer.Anomaly) blame {
	if !q.isSink() || !errors.Is(q.failure, connect.ErrConversion) {
		return blameBug()
	}
	return stall("However often it was restarted, a task failed: "+q.failure.Error()+".",
		"connector.errors.tolerance=all", "connector.errors.deadletterqueue.topic.name=dead-letters")
}

// blameOversize looks for a task that fails, however often it is restarted, because what it sends is too large.
func (q *inquest) blameOversize(a transfer.Anomaly) blame {
	if q.isSink() {
		return blameBug()
	}
	failure := q.failure
	if a.Kind != checker.Stuck && q.route.StuckAt == 0 { // the task has got past the record, so that must be the one refused
		failure = nil
		for _, i := range q.attemptsAt(a.Fingerprint) {
			failure = errors.Join(failure, q.route.Attempts[i].Failure)
		}
	}
	sender := q.sender()
	room := 2 * max(q.scenario.Workload.RecordSize, int(sender.producer.BatchSize), 1<<20)
	switch {
	case errors.Is(failure, kerr.RecordListTooLarge):
		return stall("A task failed, since a batch of its producer was larger than a segment.", fmt.Sprintf("topic.segment.bytes=%d", room))
	case errors.Is(failure, kerr.MessageTooLarge):
		return stall("A task failed, since a record was larger than its producer or the topic allows.",
			fmt.Sprintf("%smax.request.size=%d", sender.producerScope, room), fmt.Sprintf("topic.max.message.bytes=%d", room))
	}
	return blameBug()
}
