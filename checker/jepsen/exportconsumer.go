package jepsen

import (
	"slices"

	"github.com/kafsim/kafsim/checker/history"
)

// consumer follows a client's assignment. Jepsen has no seek, and forgets a
// position only when an assign lacks its key, so every move is written as that.
type consumer struct {
	assigned    []history.PartitionID
	placed      []history.PartitionID // those in which Jepsen remembers a position
	transaction history.TransactionID // of its latest poll
	latest      history.Instant       // when its latest entry completed
	declares    bool                  // it says what it is assigned
	underway    bool                  // it has left the beginning of its partitions
}

func (e *exporter) addConsumerOp(o *history.Op, c *consumer) {
	var named []history.PartitionID
	for _, mark := range e.MarksOf(o) {
		if mark.Partition != history.NoPartition {
			named = append(named, mark.Partition)
		}
	}
	switch o.Function {
	case history.OpPoll:
		e.addPoll(o, c)
	case history.OpAssign:
		c.declares, c.underway = true, c.underway || len(c.assigned) > 0
		e.assign(o, c, named, false)
	case history.OpAssigned:
		c.declares = true
		e.move(o, c, named, false)
	case history.OpRevoked, history.OpLost:
		e.assign(o, c, without(c.assigned, named), false)
	case history.OpSeek, history.OpResetOutOfRange, history.OpResetTruncated:
		e.move(o, c, named, e.Mark(o).Offset == history.Beginning)
	case history.OpFinalRead, history.OpScan:
		e.move(o, c, named, true)
	case history.OpCrash:
		crash := e.entryFor(o, ":crash", "nil", "nil")
		crash.outcome = history.Info
		e.consume(c, crash)
		*c = consumer{latest: c.latest}
	}
}

func (e *exporter) addPoll(o *history.Op, c *consumer) {
	batches, partitions := e.batches(o)
	if len(partitions) == 0 && o.Reads.From < o.Reads.To {
		return
	}
	if left := c.transaction; left != o.Transaction && left != history.NoTransaction && e.outcomeOf(left) != history.OK {
		e.move(o, c, c.placed, false)
	}
	if others := without(partitions, c.assigned); !c.declares && len(c.assigned) > 0 && len(others) > 0 {
		e.move(o, c, others, false)
	}
	c.transaction, c.underway, c.placed = o.Transaction, true, append(c.placed, without(partitions, c.placed)...)
	e.consume(c, e.entryFor(o, ":poll", "[[:poll]]", "[[:poll "+batches+"]]"))
}

// move lets the next read of some partitions be anywhere.
func (e *exporter) move(o *history.Op, c *consumer, partitions []history.PartitionID, toBeginning bool) {
	kept := without(c.assigned, partitions)
	if len(without(c.placed, partitions)) < len(c.placed) {
		e.assign(o, c, kept, false)
	}
	// The flag speaks for every key of its assign.
	c.underway = c.underway || !toBeginning || c.declares && len(kept) > 0
	e.assign(o, c, slices.Concat(kept, partitions), toBeginning && (!c.underway || len(kept) == 0))
}

func (e *exporter) assign(o *history.Op, c *consumer, partitions []history.PartitionID, toBeginning bool) {
	c.assigned, c.placed = partitions, without(c.placed, without(c.placed, partitions))
	function, keys := ":assign", e.keysOf(partitions)
	if e.Clients[o.Process].Group != history.NoGroup {
		function = ":subscribe"
	}
	e.consume(c, entry{
		invoked: o.Invoked, completed: o.Invoked, client: o.Process, function: function,
		request: keys, answer: keys, outcome: history.OK, seeks: toBeginning,
	})
}

// consume adds an entry after the consumer's others. A reset or a rebalance
// happens within a poll, but a Jepsen process does one thing at a time.
func (e *exporter) consume(c *consumer, added entry) {
	if added.invoked.Order < c.latest.Order {
		added.invoked = c.latest
	}
	if added.completed.Order < c.latest.Order {
		added.completed = c.latest
	}
	added.consumes, c.latest = true, added.completed
	e.entries = append(e.entries, added)
}

func without(partitions, removed []history.PartitionID) []history.PartitionID {
	return slices.DeleteFunc(slices.Clone(partitions), func(p history.PartitionID) bool { return slices.Contains(removed, p) })
}
