package jepsen

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/jepsen/internal/edn"
	"github.com/kafsim/kafsim/node/event"
)

// Convert returns the history in kafsim's own form, for plots and reports. An
// operation with several micro-ops becomes a transaction of its sends and one poll.
// Take the verdict from Check or CheckAsJepsen, since this form has no final read.
func (h *History) Convert() *history.History {
	c := converter{
		from: h, to: &history.History{Errors: h.errors, Policies: map[string]history.Policy{}, End: h.end},
		recordIDs: make([]history.RecordID, len(h.records)),
	}
	for _, key := range h.keys {
		c.to.Partitions = append(c.to.Partitions, partitionOf(key))
	}
	for _, number := range h.processes {
		c.to.Clients = append(c.to.Clients, history.Client{
			Name: "process " + strconv.FormatInt(number, 10), Group: history.NoGroup, Isolation: history.ReadCommitted,
		})
	}
	calls := make([]call, len(h.ops))
	lines := make([]callLine, 0, 2*len(h.ops))
	for i := range h.ops {
		calls[i].op = &h.ops[i]
		if lines = append(lines, callLine{&calls[i], h.ops[i].invoked}); !h.ops[i].open {
			lines = append(lines, callLine{&calls[i], h.ops[i].completed})
		}
	}
	slices.SortFunc(lines, func(a, b callLine) int { return cmp.Compare(a.line, b.line) })
	for _, next := range lines {
		if c.latest.Time = next.time; next.moment == next.invoked {
			c.invoke(next.call)
		} else {
			c.complete(next.call)
		}
	}
	return c.to
}

// partitionOf takes "orders-3" for what it says, and an integer k for partition k of the topic "key".
func partitionOf(key string) event.Partition {
	name := edn.Text(key)
	dash := strings.LastIndexByte(name, '-')
	index, err := strconv.ParseUint(name[dash+1:], 10, 31)
	switch {
	case err != nil || dash == 0:
		return event.Partition{Topic: name}
	case dash < 0:
		return event.Partition{Topic: "key", Index: int32(index)}
	}
	return event.Partition{Topic: name[:dash], Index: int32(index)}
}

type converter struct {
	from      *History
	to        *history.History
	latest    history.Instant
	recordIDs []history.RecordID // by record, its latest send so far
}

// call is an operation and what its invocation became.
type call struct {
	*op
	began history.Instant
	ops   history.Span // its transaction, if it has one, and its sends
}

type callLine struct {
	*call
	moment
}

func (c *converter) now() history.Instant {
	c.latest.Order++
	return c.latest
}

func (c *converter) open(o *call, function history.Function, transaction history.TransactionID) int32 {
	c.to.Ops = append(c.to.Ops, history.Op{
		Invoked: c.now(), Completed: history.Instant{Time: history.Never, Order: history.Never},
		Process: history.Process(o.process), Function: function, Transaction: transaction,
	})
	return int32(len(c.to.Ops) - 1)
}

func (c *converter) invoke(o *call) {
	o.began, o.ops.From = c.now(), int32(len(c.to.Ops))
	transaction := history.NoTransaction
	for _, it := range o.items {
		if !it.sent {
			continue
		}
		if o.steps > 1 && transaction == history.NoTransaction {
			transaction = history.TransactionID(len(c.to.Transactions) + 1)
			c.to.Transactions = append(c.to.Transactions, history.Transaction{Op: c.open(o, history.OpTransaction, transaction)})
		}
		send := history.Send{Offset: it.offset, Op: c.open(o, history.OpSend, transaction), Partition: history.PartitionID(c.from.keyOf(&it)), Acks: history.AcksAll}
		if transaction == history.NoTransaction && o.outcome != history.OK {
			send.Offset = history.NoOffset
		}
		c.to.AddSend(send, history.Content{})
		c.recordIDs[it.record] = history.RecordID(len(c.to.Sends))
	}
	if o.ops.To = int32(len(c.to.Ops)); transaction != history.NoTransaction {
		c.to.Transaction(transaction).Committing = c.now() // the history does not say when, so as early as can be
	}
}

func (c *converter) complete(o *call) {
	c.completeSends(o)
	switch {
	case o.polls:
		c.poll(o)
	case o.function == fCrash:
		c.note(o, history.OpCrash, history.NoOffset)
	case o.outcome != history.OK:
	case o.function == fSubscribe:
		c.note(o, history.OpAssign, history.NoOffset)
	case o.function == fAssign:
		keys := c.from.keysIn(o.keys)
		c.note(o, history.OpAssign, history.NoOffset, keys...)
		for _, key := range keys {
			if o.seeks {
				c.note(o, history.OpSeek, history.Beginning, key)
			}
		}
	}
}

func (c *converter) completeSends(o *call) {
	ops := c.to.Ops[o.ops.From:o.ops.To]
	var transaction *history.Op
	if len(ops) > 0 && ops[0].Function == history.OpTransaction {
		transaction, ops = &ops[0], ops[1:]
	}
	for _, it := range o.items {
		if !it.sent {
			continue
		}
		if ops[0].Completed, ops[0].Outcome, ops[0].Error = c.now(), o.outcome, o.err; transaction != nil && it.offset != history.NoOffset {
			ops[0].Outcome, ops[0].Error = history.OK, 0
		}
		ops = ops[1:]
	}
	if transaction != nil {
		transaction.Completed, transaction.Outcome, transaction.Error = c.now(), o.outcome, o.err
	}
}

func (c *converter) poll(o *call) {
	rebalanced := o.rebalanced.From < o.rebalanced.To
	if rebalanced {
		c.note(o, history.OpAssign, history.NoOffset)
	}
	reads := history.Span{From: int32(len(c.to.Reads))}
	for _, it := range o.items {
		if it.polled() && it.offset != history.NoOffset {
			c.to.Reads = append(c.to.Reads, history.Read{Offset: it.offset, Record: c.recordIDs[it.record], Partition: history.PartitionID(c.from.keyOf(&it))})
		}
	}
	reads.To = int32(len(c.to.Reads))
	c.to.Ops = append(c.to.Ops, history.Op{
		Invoked: o.began, Completed: c.now(), Process: history.Process(o.process),
		Function: history.OpPoll, Outcome: o.outcome, Error: o.err, Reads: reads,
	})
	if rebalanced || o.outcome != history.OK {
		c.note(o, history.OpAssign, history.NoOffset) // of nothing, so that no position is assumed
	}
}

// note adds an operation that takes no time.
func (c *converter) note(o *call, function history.Function, offset int64, keys ...keyID) {
	index := c.open(o, function, history.NoTransaction)
	added := &c.to.Ops[index]
	added.Completed, added.Outcome, added.Marks.From = c.now(), history.OK, int32(len(c.to.Marks))
	for _, key := range keys {
		c.to.Marks = append(c.to.Marks, history.Mark{Partition: history.PartitionID(key), Offset: offset})
	}
	added.Marks.To = int32(len(c.to.Marks))
}
