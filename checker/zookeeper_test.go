package checker_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
)

// ensemble tells a story of writes. A session's number is also its node's.
type ensemble struct {
	*checker.Replication
	requests int32
	zxid     int64
}

type pendingWrite struct {
	*ensemble
	sent event.ZnodeWriteSent
}

func (e *ensemble) on(node int32, happened event.Event) {
	e.Observe(event.Entry{Node: node, Event: happened})
}

func (e *ensemble) send(session int64, operations ...event.ZnodeOperation) pendingWrite {
	e.requests++
	sent := event.ZnodeWriteSent{Session: session, Number: e.requests, Operations: operations}
	e.on(int32(session), sent)
	return pendingWrite{e, sent}
}

func (w pendingWrite) answer(answer event.ZnodeWriteAnswered) {
	w.zxid++
	answer.Session, answer.Number, answer.Zxid = w.sent.Session, w.sent.Number, w.zxid
	w.on(int32(w.sent.Session), answer)
}

func (w pendingWrite) applied(versions ...int32) {
	w.answer(event.ZnodeWriteAnswered{Versions: versions})
}

func (w pendingWrite) refused(operation int, why event.ZnodeRefusal) {
	w.answer(event.ZnodeWriteAnswered{Refusal: why, Refused: operation})
}

func onZnode(action event.ZnodeAction, path string, version int32) event.ZnodeOperation {
	return event.ZnodeOperation{Action: action, Path: path, Version: version}
}

func TestZooKeeperMode(t *testing.T) {
	set := func(version int32) event.ZnodeOperation { return onZnode(event.ZnodeSet, "/a", version) }
	check := func(version int32) event.ZnodeOperation { return onZnode(event.ZnodeCheck, "/a", version) }
	lock := onZnode(event.ZnodeCreateEphemeral, "/lock", event.AnyVersion)
	for name, story := range map[string]struct {
		tell func(*ensemble)
		want checker.Kind
	}{
		"one of two rivals wins": {tell: func(e *ensemble) {
			first, second := e.send(1, set(0)), e.send(2, set(0))
			first.refused(0, event.ZnodeBadVersion)
			second.applied(1)
		}},
		"both rivals win": {func(e *ensemble) {
			first, second := e.send(1, set(0)), e.send(2, set(0))
			first.applied(1)
			second.applied(1)
		}, checker.NonlinearizableZnode},
		"a write is forgotten": {func(e *ensemble) {
			e.send(1, set(event.AnyVersion)).applied(1)
			e.send(2, set(event.AnyVersion)).applied(1)
		}, checker.NonlinearizableZnode},
		"a retry meets its unanswered attempt": {tell: func(e *ensemble) {
			e.send(1, set(0))
			e.send(1, set(0)).refused(0, event.ZnodeBadVersion)
		}},
		"an unanswered write never happens": {tell: func(e *ensemble) {
			e.send(1, set(0))
			e.send(1, set(0)).applied(1)
		}},
		"a refusal has no reason": {func(e *ensemble) {
			e.send(1, set(0)).refused(0, event.ZnodeBadVersion)
		}, checker.NonlinearizableZnode},
		"a refused write leaves a part behind": {func(e *ensemble) {
			e.send(1, set(0), onZnode(event.ZnodeDelete, "/none", event.AnyVersion)).refused(1, event.ZnodeMissing)
			e.send(1, set(1)).applied(2)
		}, checker.NonlinearizableZnode},
		"the last of many checks passes too late": {func(e *ensemble) {
			var open []pendingWrite
			for range 200 {
				open = append(open, e.send(1, check(0)))
			}
			for _, w := range open {
				w.applied()
			}
			e.send(2, set(0)).applied(1)
			e.send(1, check(0)).applied()
		}, checker.NonlinearizableZnode},
		"an ephemeral node ends with its session": {tell: func(e *ensemble) {
			e.send(1, lock).applied()
			e.send(2, lock).refused(0, event.ZnodeExists)
			e.on(4, event.SessionEnded{Session: 2})
			e.send(3, lock).refused(0, event.ZnodeExists)
			e.on(4, event.SessionEnded{Session: 1})
			e.send(3, lock).applied()
		}},
		"an ephemeral node ends before its session": {func(e *ensemble) {
			e.send(1, lock).applied()
			e.send(2, lock).applied()
			e.on(4, event.SessionEnded{Session: 1})
		}, checker.NonlinearizableZnode},
		"a zxid goes back": {func(e *ensemble) {
			e.zxid = 0
			e.send(1, lock).applied()
		}, checker.NonlinearizableZnode},

		"a broker obeys the old controller until it hears of the new": {tell: func(e *ensemble) {
			e.on(2, event.ControllerElected{Term: 2})
			e.on(3, event.ControllerObeyed{Controller: 1, Epoch: 1})
			e.on(3, event.ControllerObeyed{Controller: 2, Epoch: 2})
			e.on(3, event.NodeStopped{})
			e.on(3, event.ControllerObeyed{Controller: 1, Epoch: 1})
		}},
		"a broker goes back to the old controller": {func(e *ensemble) {
			e.on(3, event.ControllerObeyed{Controller: 2, Epoch: 2})
			e.on(3, event.ControllerObeyed{Controller: 1, Epoch: 1})
		}, checker.DeposedController},
		"the old controller writes": {func(e *ensemble) {
			e.on(2, event.ControllerElected{Term: 2})
			e.on(1, event.ControllerWrote{Epoch: 1})
		}, checker.DeposedController},
		"an epoch is won twice":        {func(e *ensemble) { e.on(2, event.ControllerElected{Term: 1}) }, checker.TwoControllers},
		"another writes in that epoch": {func(e *ensemble) { e.on(2, event.ControllerWrote{Epoch: 1}) }, checker.TwoControllers},
	} {
		t.Run(name, func(t *testing.T) {
			e := &ensemble{Replication: checker.NewReplication()}
			e.send(1, onZnode(event.ZnodeCreate, "/a", event.AnyVersion)).applied()
			e.on(1, event.ControllerElected{Term: 1})
			story.tell(e)
			anomalies := e.Anomalies()
			assert.Empty(t, e.Inconclusive())
			if story.want == "" {
				assert.Empty(t, anomalies)
			} else if assert.Len(t, anomalies, 1) {
				assert.Equal(t, story.want, anomalies[0].Kind)
				assert.Regexp(t, "controller of epoch|outcome for /", anomalies[0].String())
			}
		})
	}
}
