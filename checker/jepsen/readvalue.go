package jepsen

import (
	"errors"
	"fmt"
	"slices"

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
	switch r.items = r.items[:0]; {
	case o.function == fAssign || o.function == fSubscribe:
		from := len(r.named)
		r.readKeys(&s)
		o.keys = r.namedSince(from)
	case o.isTransaction():
		shapeSteps.require(&s, text != nil)
		for entered := shapeSteps.enter(&s); entered && s.More(); {
			r.readStep(&s, o)
			o.steps++
		}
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
		r.readPoll(s)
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
	key, sent := r.key(s, shapeSend.next(s)), item{offset: history.NoOffset, sent: true}
	if s.Peek() == '[' && !o.open {
		sent.offset, sent.record = r.readPair(s, key, shapeSend)
	} else {
		sent.record = r.record(s, key, shapeSend.next(s))
	}
	shapeSend.require(s, !s.More())
	r.items = append(r.items, sent)
}

func (r *reader) readPoll(s *edn.Scanner) {
	if !s.More() {
		return
	}
	if s.EnterMap() {
		for s.More() {
			r.readBatch(s, r.key(s, s.Next()))
		}
	} else {
		shapePoll.require(s, string(s.Next()) == "nil")
	}
	shapePoll.require(s, !s.More())
}

func (r *reader) readBatch(s *edn.Scanner, key keyID) {
	follows := false
	for entered := shapePoll.enter(s); entered && s.More(); {
		offset, record := r.readPair(s, key, shapePoll)
		r.items, follows = append(r.items, item{offset: offset, record: record, follows: follows}), true
	}
	if !follows {
		r.items = append(r.items, item{offset: history.NoOffset, record: ^int32(key)})
	}
}

// readPair reads [offset value].
func (r *reader) readPair(s *edn.Scanner, key keyID, wanted shape) (offset int64, record int32) {
	if offset, value, plain := s.PlainPair(); plain {
		return offset, r.integerRecord(key, value)
	}
	wanted.require(s, s.EnterSequence())
	text := wanted.next(s)
	offset, ok := edn.Integer(text)
	switch {
	case string(text) == "nil":
		offset = history.NoOffset
	case !ok || offset < 0:
		s.Fail(fmt.Errorf("an offset is %s, but must be nil or an integer from 0", lines.Excerpt(text)))
	}
	record = r.record(s, key, wanted.next(s))
	wanted.require(s, !s.More())
	return offset, record
}

func (r *reader) readKeys(s *edn.Scanner) {
	for entered := shapeKeys.enter(s); entered && s.More(); {
		r.named = append(r.named, r.key(s, s.Next()))
	}
}

func (r *reader) readRebalanceLog(o *op, text []byte) error {
	s := edn.NewScanner(text)
	from := len(r.named)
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
	o.rebalanced = r.namedSince(from)
	return s.Err()
}

// namedSince sorts the latest keys, since a final read names every key of the history.
func (r *reader) namedSince(from int) history.Span {
	slices.Sort(r.named[from:])
	return history.Span{From: int32(from), To: int32(len(r.named))}
}

func (r *reader) key(s *edn.Scanner, text []byte) keyID {
	id, known := r.keySpellings[string(text)]
	if !known {
		id = intern(r.keyIDs, &r.keys, canonical(s, text))
		r.keySpellings[string(text)], r.counters = id, append(r.counters, counter{})
	}
	return id
}

func (r *reader) record(s *edn.Scanner, key keyID, text []byte) int32 {
	if value, isInteger := edn.Integer(text); isInteger {
		return r.integerRecord(key, value)
	}
	return intern(r.recordIDs, &r.records, record{value: int64(intern(r.valueIDs, &r.values, canonical(s, text))), key: key})
}

// counter finds the records of a key whose values count up, as Jepsen's do, without hashing.
type counter struct {
	records []int32 // by value, a record plus one
	sparse  bool    // some values were out of its reach, and are in recordIDs
}

func (r *reader) integerRecord(key keyID, value int64) int32 {
	const gapMax = 64
	c := &r.counters[key]
	if uint64(value) < uint64(len(c.records)) && c.records[value] > 0 {
		return c.records[value] - 1
	}
	id, reaches := int32(len(r.records)), uint64(value) < uint64(len(c.records)+gapMax)
	if c.sparse = c.sparse || !reaches; c.sparse {
		id = intern(r.recordIDs, &r.records, record{value, key, true})
	} else {
		r.records = append(roomy(r.records), record{value, key, true})
	}
	if reaches {
		for int64(len(c.records)) <= value {
			c.records = append(c.records, 0)
		}
		c.records[value] = id + 1
	}
	return id
}

func canonical(s *edn.Scanner, text []byte) string {
	spelling, err := edn.Canonical(text)
	if err != nil {
		s.Fail(err)
	}
	return spelling
}
