package jepsen

import (
	"maps"
	"slices"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
)

// client is what is remembered of a process between its operations.
type client struct {
	// polled is the last read of each key. A sighting without an item is a seek to the beginning.
	polled, sent map[keyID]sighting
	assignment   int32 // its latest assign or subscribe, or none
}

// run is the first and the last record of one key among the sends, or the reads, of an operation.
type run struct {
	key         keyID
	first, last sighting
}

// orderCheck follows each process through each log.
type orderCheck struct {
	*analysis
	clients        []client
	logsRebalances bool
	runs           []run
	runOf          []int32 // by key, its place in runs if the key there is the same
}

func (a *analysis) checkOrder() {
	c := orderCheck{
		analysis: a, clients: make([]client, len(a.processes)), runOf: make([]int32, len(a.keys)),
		logsRebalances: slices.ContainsFunc(a.ops, func(o op) bool { return o.rebalanced.From < o.rebalanced.To }),
	}
	for i := range c.clients {
		c.clients[i] = client{map[keyID]sighting{}, map[keyID]sighting{}, none}
	}
	for i := range a.ops {
		switch o, index := &a.ops[i], int32(i); {
		case o.isTransaction():
			c.checkSends(index, &c.clients[o.process])
			c.checkPolls(index, &c.clients[o.process])
		case (o.function == fAssign || o.function == fSubscribe) && o.outcome != history.Fail && !o.open:
			c.assign(index, &c.clients[o.process])
		}
	}
}

func (c *orderCheck) assign(index int32, process *client) {
	o := &c.ops[index]
	dropped := func(key keyID, _ sighting) bool { return !c.names(o.keys, key) }
	maps.DeleteFunc(process.polled, dropped)
	switch {
	case c.asJepsen:
		maps.DeleteFunc(process.sent, dropped)
	case o.function == fSubscribe || c.subscribed(process):
		clear(process.polled)
	case o.seeks:
		for _, key := range c.keysIn(o.keys) {
			process.polled[key] = sighting{index, none}
		}
	}
	process.assignment = index
}

func (c *orderCheck) subscribed(process *client) bool {
	return process.assignment != none && c.ops[process.assignment].function == fSubscribe
}

// split returns the runs of an operation's sends or reads, and shows each adjacent pair within them.
// A key of which it polled only empty batches has a run without sightings.
func (c *orderCheck) split(index int32, sent bool, adjacent func(key keyID, before, after sighting)) []run {
	c.runs = c.runs[:0]
	o := &c.ops[index]
	for j, it := range o.items {
		if it.sent != sent {
			continue
		}
		key := c.keyOf(&it)
		if known := int(c.runOf[key]); known >= len(c.runs) || c.runs[known].key != key {
			c.runOf[key] = int32(len(c.runs))
			c.runs = append(c.runs, run{key, unsighted, unsighted})
		}
		switch r, at := &c.runs[c.runOf[key]], (sighting{index, int32(j)}); {
		case it.record < 0:
		case r.first == unsighted:
			r.first, r.last = at, at
		default:
			adjacent(key, r.last, at)
			r.last = at
		}
	}
	return c.runs
}

// step reports a move through a log to anything but the next place. An empty kind is not looked for.
func (c *orderCheck) step(before, after sighting, skip, back checker.Kind) {
	switch from, to := c.position(before), c.position(after); {
	case from == none || to == none:
	case to <= from:
		c.report(back, "%s, which is no further in the log than before, when %s.", after, before)
	case to > from+1 && skip != "":
		passed := c.logs[c.keyOf(c.item(after))][from+1].holder
		c.report(skip, "%s right after %s. A record lies between them: %s.", after, before, passed)
	}
}

func (c *orderCheck) checkSends(index int32, process *client) {
	var skip checker.Kind
	if c.asJepsen {
		skip = InternalSendSkip
	}
	runs := c.split(index, true, func(_ keyID, before, after sighting) { c.step(before, after, skip, InternalNonmonotonicSend) })
	if c.ops[index].outcome == history.Fail {
		return
	}
	for _, r := range runs {
		if before, known := process.sent[r.key]; known {
			c.step(before, r.first, "", checker.NonmonotonicSend)
		}
		process.sent[r.key] = r.last
	}
}

func (c *orderCheck) checkPolls(index int32, process *client) {
	o := &c.ops[index]
	runs := c.split(index, false, func(key keyID, before, after sighting) {
		if c.item(after).follows && !c.asJepsen || !c.names(o.rebalanced, key) {
			c.step(before, after, InternalPollSkip, InternalNonmonotonicPoll)
		}
	})
	if !c.asJepsen {
		c.followPosition(o, process, runs)
		return
	}
	for _, r := range runs {
		if before, known := process.polled[r.key]; known && r.first != unsighted {
			c.step(before, r.first, checker.PollSkip, checker.NonmonotonicPoll)
		}
		switch {
		case o.outcome != history.OK:
		case r.last == unsighted:
			delete(process.polled, r.key)
		default:
			process.polled[r.key] = r.last
		}
	}
}

// followPosition checks the order between operations wherever Kafka promises a
// position: within one assignment, and until a transaction that polled aborts.
func (c *orderCheck) followPosition(o *op, process *client, runs []run) {
	for _, r := range runs {
		if r.first == unsighted {
			continue
		}
		if at := process.assignment; at != none && !c.subscribed(process) && !c.names(c.ops[at].keys, r.key) {
			c.report(UnassignedRead, "%s, although %s.", r.first, sighting{at, none})
		}
		switch before, known := process.polled[r.key]; {
		case !known || c.names(o.rebalanced, r.key) || c.subscribed(process) && !c.logsRebalances:
		case before.item == none:
			c.checkBeginning(before, r.first)
		default:
			c.step(before, r.first, checker.PollSkip, checker.NonmonotonicPoll)
		}
		process.polled[r.key] = r.last
	}
	for _, key := range c.keysIn(o.rebalanced) {
		delete(process.polled, key)
	}
	if o.outcome != history.OK && o.polls {
		clear(process.polled)
	}
}

// checkBeginning judges the first read after a seek to the beginning. A record
// below it that nobody ever read has a report of its own.
func (c *orderCheck) checkBeginning(seek, read sighting) {
	for _, p := range c.logs[c.keyOf(c.item(read))][:max(c.position(read), 0)] {
		switch passed := c.factsOf(p.holder).read; {
		case passed == unsighted:
			continue
		case passed.op < seek.op:
			c.report(checker.VanishedRead, "%s, but then the record was gone: %s, and first %s.", passed, seek, read)
		default:
			c.report(checker.PollSkip, "%s right after %s. A record lies before it: %s.", read, seek, passed)
		}
		return
	}
}
