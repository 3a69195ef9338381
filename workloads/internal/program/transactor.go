package program

import (
	"errors"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// errChangedMind is why an application aborts of its own accord.
var errChangedMind = errors.New("the application chose to abort")

// transactor is a writer whose transactions go into the history. All instances
// of an application share a transactional id, so that each fences those before.
//
// Once its producer has failed for good it stops the instance, as Kafka advises:
// a zombie stays away, and any other is started again.
type transactor struct {
	*writer
	// wavers says whether it still aborts its share of transactions of its own accord.
	wavers  func() bool
	refusal error // of its init
}

// newTransactor blocks until its transactions are initialized, or the instance is stopping.
func newTransactor(i *instance, wavers func() bool) *transactor {
	recorder, settings := i.application.rig.Recorder, i.application.rig.Scenario.Producer
	settings.TransactionalID += i.application.machine.Name()
	t := &transactor{writer: newWriter(i, settings), wavers: wavers}
	invoked := recorder.Now()
	if t.refusal = t.untilAnswered(t.producer.InitTransactions); t.refusal != nil {
		t.stop()
	} else {
		recorder.Init(t.id, invoked, settings.TransactionalID)
	}
	return t
}

// untilAnswered repeats a call that timed out, since the producer allows no other.
func (t *transactor) untilAnswered(call func() error) error {
	for {
		// A send that timed out is an answer: it has doomed the transaction.
		if err := call(); !errors.Is(err, client.ErrTimedOut) || errors.Is(err, client.ErrMustAbort) {
			return err
		}
		t.pauseIfImpatient()
	}
}

// transact runs the work in a transaction, which the consumers' polls join, and
// reports whether it committed. If not, it has aborted or the instance is stopping.
func (t *transactor) transact(work func() error, consumers ...history.Process) bool {
	if t.producer.BeginTransaction() != nil {
		t.stop()
		return false
	}
	recorder := t.rig.Recorder
	id := recorder.Begin(t.id, consumers...)
	err := work()
	if err == nil && t.wavers() && t.random.Percent(t.rig.Scenario.Workload.Aborts) {
		err = errChangedMind
	}
	outcome := history.Fail
	if err == nil {
		recorder.Committing(id)
		if err = t.untilAnswered(t.producer.CommitTransaction); err == nil {
			recorder.TransactionEnded(id, history.OK, "")
			return true
		}
		if client.MaybeCommitted(err) {
			outcome = history.Info
		}
	}
	if t.untilAnswered(t.producer.AbortTransaction) != nil || outcome == history.Info {
		t.stop()
	}
	recorder.TransactionEnded(id, outcome, err.Error())
	return false
}

// sendOffsets makes a member's offsets part of the open transaction.
func (t *transactor) sendOffsets(m *member, offsets []client.Offset) error {
	commit := t.rig.Recorder.CommitOffsets(t.id, m.cohort.id, t.rig.historyOffsets(offsets)...)
	err := t.producer.SendOffsets(offsets, m.consumer.GroupMetadata())
	if err != nil {
		t.rig.Recorder.CommitEnded(commit, history.Info, err.Error())
	} else {
		t.rig.Recorder.CommitEnded(commit, history.OK, "")
	}
	return err
}

// close lets the producer finish, and hangs up.
func (t *transactor) close() { _ = t.producer.Close(stopTimeMax / 2) } // the history has each outcome

// rewind takes a consumer back to the records of a transaction that aborted, if the application is that careful.
func (t *transactor) rewind(r *reader, records []client.ConsumerRecord) {
	if t.rig.Scenario.Workload.Rewind {
		r.rewind(records)
	}
}

// timeToAbort is how long a transaction that nobody ends can stay open.
func timeToAbort(s *scenario.Scenario) time.Duration {
	return s.Producer.TransactionTimeout + s.Broker.Transactions.TimeoutCheckInterval
}

// awaitStable expects every transaction to end, so that the last stable offsets reach the high watermarks.
func awaitStable(a *audit, deadline time.Duration) {
	recorder, settings := a.rig.Recorder, config.DefaultConsumer()
	settings.Isolation = config.ReadCommitted
	r := newReader(a.rig.operatorInstance("the stable offset monitor"), settings)
	for _, end := range a.findEnds(a.rig.Partitions(), deadline) {
		partition := r.idOf(end.partition)
		recorder.ExpectStableOffset(partition, end.offset, deadline)
		for a.process.Now() < deadline {
			invoked := recorder.Now()
			if stable, err := r.consumer.HighWatermarks(end.partition); err == nil {
				recorder.StableOffset(r.id, invoked, partition, stable[0].Offset, stable[0].LeaderEpoch)
				if stable[0].Offset >= end.offset {
					break
				}
			}
			a.process.Sleep(10 * retryPause)
		}
	}
}
