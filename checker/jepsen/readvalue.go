package jepsen

import (
	"errors"
	"fmt"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/lines"
	"github.com/kafsim/kafsim/checker/jepsen/internal/edn"
)

// shape is how a part of a line must look.
type shape string

const (
	shapeSteps     shape = "a :value of micro-ops such as [[:send k v] [:poll]]"
	shapeSend      shape = "a send such as [:send k v] or [:send k [offset v]]"
	shapePoll      shape = "a poll such as [:poll] or [:poll {k [[offset v] ...]}]"
	shapeKeys      shape = "keys such as [0 1]"
	shapeRebalance shape = "a :rebalance-log such as ({:type :revoked, :keys [0 1]})"
)

func (wanted shape) require(s *edn.Scanner, holds bool) {
	if !holds {
		s.Fail(errors.New("expected " + string(wanted)))
	}
}

// next returns an element that must be there.
func (wanted shape) next(s *edn.Scanner) []byte {
	wanted.require(s, s.More())
	return s.Next()
}

// enter steps into a sequence, and returns false for a nil in its place.
func (wanted shape) enter(s *edn.Scanner) bool {
	if s.EnterSequence() {
		return true
	}
	wanted.require(s, s.Done() || string(s.Next()) == "nil")
	return false
}

func (r *reader) readValue(o *op, text []byte) error {
	s := edn.NewScanner(text)
	switch {
	case o.function == fAssign || o.function == fSubscribe:
		o.keys.From = int32(len(r.named))
		r.readKeys(&s)
		o.keys.To = int32(len(r.named))
	case o.isTransaction():
		shapeSteps.require(&s, text != nil)
		o.items.From = int32(len(r.items))
		for entered := shapeSteps.enter(&s); entered && s.More(); {
			r.readStep(&s, o)
			o.steps++
		}
		o.items.To = int32(len(r.items))
	}
	return s.Err()
}

// readStep reads a micro-op. One that does not fit the operation's :f counts for nothing.
func (r *reader) readStep(s *edn.Scanner, o *op) {
	shapeSteps.require(s, s.EnterSequence())
	from := len(r.items)
	var fits bool
	switch name := shapeSteps.next(s); string(name) {
	case ":send":
		r.readSend(s, o)
		fits = o.function != fPoll
	case ":poll":
		r.readPoll(s, o)
		fits = o.function != fSend
		o.polls = o.polls || fits
	default:
		s.Fail(fmt.Errorf("%s is no micro-op of the Kafka workload, which has :send and :poll", lines.Excerpt(name)))
	}
	if !fits {
		r.items = r.items[:from]
	}
}

func (r *reader) readSend(s *edn.Scanner, o *op) {
	sent := item{key: r.key(s, shapeSend.next(s)), offset: history.NoOffset, step: o.steps, sent: true}
	if s.Peek() == '[' && !o.open {
		r.readPair(s, &sent, shapeSend)
	} else {
		sent.record = r.record(s, sent.key, shapeSend.next(s))
	}
	shapeSend.require(s, !s.More())
	r.items = append(r.items, sent)
}

func (r *reader) readPoll(s *edn.Scanner, o *op) {
	if !s.More() {
		return
	}
	if s.EnterMap() {
		for s.More() {
			r.readBatch(s, item{key: r.key(s, s.Next()), offset: history.NoOffset, record: none, step: o.steps})
		}
	} else {
		shapePoll.require(s, string(s.Next()) == "nil")
	}
	shapePoll.require(s, !s.More())
}

func (r *reader) readBatch(s *edn.Scanner, polled item) {
	for entered := shapePoll.enter(s); entered && s.More(); {
		r.readPair(s, &polled, shapePoll)
		r.items = append(r.items, polled)
	}
	if polled.record == none {
		r.items = append(r.items, polled)
	}
}

// readPair reads [offset value].
func (r *reader) readPair(s *edn.Scanner, into *item, wanted shape) {
	wanted.require(s, s.EnterSequence())
	text := wanted.next(s)
	offset, ok := edn.Integer(text)
	switch {
	case string(text) == "nil":
		offset = history.NoOffset
	case !ok || offset < 0:
		s.Fail(fmt.Errorf("an offset is %s, but must be nil or an integer from 0", lines.Excerpt(text)))
	}
	into.offset, into.record = offset, r.record(s, into.key, wanted.next(s))
	wanted.require(s, !s.More())
}

func (r *reader) readKeys(s *edn.Scanner) {
	for entered := shapeKeys.enter(s); entered && s.More(); {
		r.named = append(r.named, r.key(s, s.Next()))
	}
}

func (r *reader) readRebalanceLog(o *op, text []byte) error {
	s := edn.NewScanner(text)
	o.rebalanced.From = int32(len(r.named))
	for entered := shapeRebalance.enter(&s); entered && s.More(); {
		shapeRebalance.require(&s, s.EnterMap())
		for s.More() {
			if string(s.Next()) == ":keys" {
				r.readKeys(&s)
			} else {
				s.Next()
			}
		}
	}
	o.rebalanced.To = int32(len(r.named))
	return s.Err()
}

func (r *reader) key(s *edn.Scanner, text []byte) keyID {
	id, known := r.keySpellings[string(text)]
	if !known {
		id = intern(r.keyIDs, &r.keys, canonical(s, text))
		r.keySpellings[string(text)] = id
	}
	return id
}

func (r *reader) record(s *edn.Scanner, key keyID, text []byte) int32 {
	value, isInteger := edn.Integer(text)
	if !isInteger {
		value = int64(intern(r.valueIDs, &r.values, canonical(s, text)))
	}
	return intern(r.recordIDs, &r.records, record{value, key, isInteger})
}

func canonical(s *edn.Scanner, text []byte) string {
	spelling, err := edn.Canonical(text)
	if err != nil {
		s.Fail(err)
	}
	return spelling
}
