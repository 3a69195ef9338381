package program

import (
	"github.com/kafsim/kafsim/checker/transfer"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect"
)

// watcher tells the operator of a task that fails.
type watcher struct {
	connect.NoObserver
	crew           *crew
	connector, run string
}

func (w *watcher) Ended(err error) { w.crew.noteFailure(w.connector, err) }

// tracker notes in the routes what one run of a source task does.
type tracker struct {
	watcher
	// locate finds the route and the place that a source's offset stands for. The route is nil if it is not judged.
	locate      func(source, offset connect.Fields) (*transfer.Route, transfer.Place)
	fingerprint func(*client.Record) uint64
	uncommitted []func() // store the offsets of the open transaction
}

func (t *tracker) noteAt(place transfer.Place) transfer.Note {
	return transfer.Note{Place: place, By: t.run, Time: t.crew.rig.Operator.Process.Now()}
}

func (t *tracker) Resumed(source, offset connect.Fields) {
	if route, place := t.locate(source, offset); route != nil {
		route.Resumed = append(route.Resumed, t.noteAt(place))
	}
}

func (t *tracker) Sending(from *connect.SourceRecord, record *client.Record) func(client.Receipt, error) {
	route, _ := t.locate(from.Source, from.Offset)
	if route == nil {
		return nil
	}
	index := len(route.Attempts)
	route.Attempts = append(route.Attempts, transfer.Attempt{Note: t.noteAt(transfer.Place{}), Fingerprint: t.fingerprint(record)})
	return func(receipt client.Receipt, err error) {
		attempt := &route.Attempts[index]
		if err != nil {
			attempt.Failure = err
			return
		}
		written := t.crew.rig.noteOn(receipt.Partition, receipt.Offset, t.run)
		attempt.Place, attempt.Acknowledged, attempt.AcknowledgedAt = written.Place, true, written.Time
	}
}

func (t *tracker) Storing(source, offset connect.Fields) {
	route, place := t.locate(source, offset)
	store := func() { route.Stored = append(route.Stored, t.noteAt(place)) }
	switch {
	case route == nil:
	case t.crew.config.ExactlyOnce:
		t.uncommitted = append(t.uncommitted, store)
	default:
		store()
	}
}

func (t *tracker) Transaction(step connect.TransactionStep, err error) {
	if step == connect.CommitEnds && err == nil {
		for _, store := range t.uncommitted {
			store()
		}
		t.uncommitted = nil
	}
}
