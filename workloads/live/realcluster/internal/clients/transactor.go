package clients

import (
	"cmp"
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/sim"
)

// errChangedMind is why an application aborts of its own accord.
var errChangedMind = errors.New("the application chose to abort")

// transactor is an application whose transactions go into the history. When its
// producer has failed for good it starts another, which fences that one.
type transactor struct {
	*writer // nil between two producers

	rig     *Rig
	name    string
	random  *sim.Rand
	started int
}

func newTransactor(rig *Rig, name string) *transactor {
	t := &transactor{rig: rig, name: name, random: sim.NewRand(rig.Seed, "transactions of "+name)}
	rig.Record(func(*history.Recorder) { rig.transactionalIDs = append(rig.transactionalIDs, t.transactionalID()) })
	return t
}

func (t *transactor) transactionalID() string { return t.rig.Namespace + t.name }

// ready reports whether there is a producer whose transactions are initialized. It makes one attempt.
func (t *transactor) ready() bool {
	if t.writer != nil {
		return true
	}
	settings := t.rig.Scenario.Producer
	settings.TransactionalID = t.transactionalID()
	t.started++
	t.writer = newWriter(t.rig, instanceName(t.name, t.started), settings)
	invoked := t.rig.now()
	if _, _, err := t.ProducerID(t.rig.ctx); err != nil {
		t.giveUp(err)
		Sleep(t.rig.ctx, 10*retryPause)
		return false
	}
	t.record(func(r *history.Recorder) { r.Init(t.id, invoked, settings.TransactionalID) })
	return true
}

func (t *transactor) giveUp(err error) {
	t.rig.note(err)
	t.abandon()
	t.writer = nil
}

// transact runs the work in a transaction of a producer that is ready. The consumers' polls join it.
func (t *transactor) transact(work func() error, consumers ...history.Process) history.Outcome {
	// BeginTransaction takes no context, and may have to ask for a new epoch.
	release := context.AfterFunc(t.rig.ctx, t.cancel)
	err := t.BeginTransaction()
	if release(); err != nil {
		t.giveUp(err)
		return history.Fail
	}
	var id history.TransactionID
	t.record(func(r *history.Recorder) { id = r.Begin(t.id, consumers...) })
	err = work()
	// franz-go would commit whatever did not fail. Flushing also puts what will be aborted in the log.
	_, failure := t.flush(t.rig.ctx)
	if err = cmp.Or(failure, err); err == nil {
		t.record(func(r *history.Recorder) { r.Committing(id) })
		if err = t.EndTransaction(t.rig.ctx, kgo.TryCommit); err == nil {
			t.record(func(r *history.Recorder) { r.TransactionEnded(id, history.OK, "") })
			return history.OK
		}
		if !errors.Is(err, kerr.OperationNotAttempted) {
			t.record(func(r *history.Recorder) { r.TransactionEnded(id, history.Info, err.Error()) })
			t.giveUp(err)
			return history.Info
		}
	}
	failure = t.EndTransaction(t.rig.ctx, kgo.TryAbort)
	t.record(func(r *history.Recorder) { r.TransactionEnded(id, history.Fail, err.Error()) })
	if failure != nil {
		t.giveUp(failure)
	}
	return history.Fail
}

// waver aborts the workload's share of transactions.
func (t *transactor) waver() error {
	if t.random.Percent(t.rig.Scenario.Workload.Aborts) {
		return errChangedMind
	}
	return nil
}

// fence aborts the transaction that an id may have open. If that fails, the transaction's timeout does it.
func (r *Rig) fence(transactionalID string) {
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeMax)
	defer cancel()
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &transactionalID, int32(r.Scenario.Producer.TransactionTimeout.Milliseconds())
	_, _ = request.RequestWith(ctx, r.monitor)
}
