// Package jepsen reads, judges and writes the histories of Jepsen's Kafka workload.
//
// docs/histories.md describes the format and both sets of rules.
package jepsen

import (
	"slices"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/checker/history"
)

// History is a history.edn that has been read.
type History struct {
	// CutAt is the line at which the file broke off, or zero if it is whole.
	CutAt int
	// GapAt is the first line whose :index shows that lines before it are missing, or zero.
	GapAt int
	// Faults are the actions of the nemesis, each paired with the one that undid it.
	Faults []history.Fault

	ops       []op // in the order they completed, and then those that never did
	records   []record
	named     []keyID  // what the spans of op.keys and op.rebalanced refer to
	keys      []string // as EDN, by keyID
	processes []int64  // their numbers in the file
	values    []string // as EDN, those that are no integers
	errors    []string // by history.ErrorID
	end       time.Duration
}

// none is an index that refers to nothing.
const none = -1

// keyID stands for a key, which is one partition.
type keyID int32

// record is one value of one key.
type record struct {
	value     int64 // or, unless isInteger, its place in History.values
	key       keyID
	isInteger bool
}

// function is the :f of an operation.
type function uint8

const (
	fOther function = iota
	fSend
	fPoll
	fTxn
	fAssign
	fSubscribe
	fCrash
)

// op is an invocation together with its completion.
type op struct {
	invoked, completed moment
	items              []item
	keys               history.Span // of an assign or a subscribe
	rebalanced         history.Span // the keys in its :rebalance-log
	process            int32
	steps              int32 // how many micro-ops it has
	err                history.ErrorID
	function           function
	outcome            history.Outcome
	open               bool // it never completed, and completed repeats invoked
	polls              bool // it has a poll, answered or not
	seeks              bool // :seek-to-beginning?
}

// moment is one line of the file. Lines give the order; times are only shown.
type moment struct {
	time time.Duration
	line int
}

// item is one record that an operation sent or polled.
type item struct {
	offset  int64 // or history.NoOffset
	record  int32 // or the complement of a key, for a batch without records: {k []}
	sent    bool
	follows bool // it was polled in one batch with the item before
}

func (o *op) isTransaction() bool {
	return o.function == fSend || o.function == fPoll || o.function == fTxn
}

func (i *item) polled() bool { return !i.sent && i.record >= 0 }

// Operations counts the operations of clients.
func (h *History) Operations() int { return len(h.ops) }

// Subscribes tells whether any consumer subscribed, rather than being assigned its keys.
func (h *History) Subscribes() bool {
	for i := range h.ops {
		if h.ops[i].function == fSubscribe {
			return true
		}
	}
	return false
}

func (h *History) keyOf(it *item) keyID {
	if it.record < 0 {
		return keyID(^it.record)
	}
	return h.records[it.record].key
}

func (h *History) keysIn(span history.Span) []keyID { return h.named[span.From:span.To] }

func (h *History) names(span history.Span, key keyID) bool {
	_, found := slices.BinarySearch(h.keysIn(span), key)
	return found
}

func (h *History) valueOf(index int32) string {
	r := h.records[index]
	if r.isInteger {
		return strconv.FormatInt(r.value, 10)
	}
	return h.values[r.value]
}

// roomy doubles a table that is full. Left to itself, append would copy a large one five times over.
func roomy[T any](table []T) []T {
	if len(table) < cap(table) {
		return table
	}
	return slices.Grow(table, len(table))
}

// intern returns the number of a name, which counts from 0 in the order of first use.
func intern[Name comparable, ID ~int32](ids map[Name]ID, names *[]Name, name Name) ID {
	id, known := ids[name]
	if !known {
		id = ID(len(*names))
		ids[name] = id
		*names = append(roomy(*names), name)
	}
	return id
}
