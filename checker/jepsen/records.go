package jepsen

import (
	"slices"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
)

// checkRecords asks of each record whether it is in the log, once, and by right.
func (a *analysis) checkRecords() {
	for _, log := range a.logs {
		a.checkLog(log)
	}
	a.checkReads()
	a.checkUnread()
}

func (a *analysis) checkLog(log []place) {
	firstCopies := map[int32]sighting{}
	checkCopy := func(index int, at sighting) {
		switch f, record := a.factsOf(at), a.item(at).record; {
		case f.first == f.last:
		case index == int(f.first):
			firstCopies[record] = at
		case index == int(f.last):
			a.report(checker.Duplicate, "%s, and %s.", firstCopies[record], at)
		}
	}
	for index, p := range log {
		checkCopy(index, p.holder)
		for _, rival := range p.rivals {
			checkCopy(index, rival)
		}
		if len(p.rivals) > 0 {
			a.report(checker.InconsistentOffsets, "%s, but %s.", p.holder, p.rivals[0])
		}
	}
}

func (a *analysis) checkReads() {
	invented, aborted := map[int32]bool{}, a.abortedSends()
	sentBy := slices.Repeat([]sighting{unsighted}, len(a.records)) // the latest send so far
	for i := range a.ops {
		o := &a.ops[i]
		for j, it := range o.items {
			if it.sent {
				sentBy[it.record] = sighting{int32(i), int32(j)}
			}
		}
		readsOwn := false
		for j, it := range o.items {
			if !it.polled() {
				continue
			}
			read, send := sighting{int32(i), int32(j)}, a.facts[it.record].send
			if own := sentBy[it.record]; own.op == read.op && !readsOwn {
				readsOwn = true
				a.report(PrecommittedRead, "%s, and in the same transaction %s.", own, read)
			}
			switch {
			case send == unsighted && !invented[it.record]:
				invented[it.record] = true
				a.report(checker.InventedRecord, "%s, but nobody had sent that value to that key.", read)
			case aborted[it.record] != unsighted && (o.outcome == history.OK || !a.asJepsen):
				a.report(checker.AbortedRead, "%s, but its send had failed: %s.", read, aborted[it.record])
			}
		}
	}
}

// abortedSends gives, by record, a failed send that no read may see. If a value was sent
// more than once, Jepsen takes any that failed, and kafsim none unless all did.
func (a *analysis) abortedSends() []sighting {
	aborted := slices.Repeat([]sighting{unsighted}, len(a.records))
	for at, it := range a.sightings {
		if it.sent && a.ops[at.op].outcome == history.Fail {
			aborted[it.record] = at
		}
	}
	if !a.asJepsen {
		for at, it := range a.sightings {
			if it.sent && a.ops[at.op].outcome != history.Fail {
				aborted[it.record] = unsighted
			}
		}
	}
	return aborted
}

// checkUnread judges the committed writes that no :ok operation read.
func (a *analysis) checkUnread() {
	furthest := slices.Repeat([]sighting{unsighted}, len(a.keys)) // the read of the record that begins last
	newest := slices.Clone(furthest)                              // the send that was invoked last, of those read
	for i := range a.facts {
		f, key := &a.facts[i], a.records[i].key
		if f.read == unsighted {
			continue
		}
		if furthest[key] == unsighted || f.first > a.factsOf(furthest[key]).first {
			furthest[key] = f.read
		}
		if f.send != unsighted && (newest[key] == unsighted || a.ops[f.send.op].invoked.line > a.ops[newest[key].op].invoked.line) {
			newest[key] = f.send
		}
	}
	reported := make([]bool, len(a.records))
	for at, it := range a.sightings {
		f := &a.facts[it.record]
		if !it.sent || f.read != unsighted || !a.committed[at.op] {
			continue
		}
		beyond := furthest[a.keyOf(it)]
		lost := at == f.send && f.last != none && beyond != unsighted && f.last <= a.factsOf(beyond).first
		if lost {
			a.report(checker.LostWrite, "%s. No successful poll returned it, although %s.", at, beyond)
		}
		switch acknowledged := a.ops[at.op].outcome == history.OK; {
		case acknowledged && !reported[it.record] && (a.asJepsen || !lost):
			reported[it.record] = true
			a.report(checker.Unseen, "%s, but no successful poll returned it.", at)
		case !acknowledged && !a.asJepsen && !lost:
			a.checkTorn(at, newest[a.keyOf(it)])
		}
	}
}

// checkTorn judges an unread send of a transaction that has an unknown outcome,
// but of which another part was read. The send was in the log by then, so it lies
// below all that was sent afterwards. Without such a record it may just be late.
func (a *analysis) checkTorn(missing, newest sighting) {
	part := a.firstReadOf(&a.ops[missing.op])
	if newest != unsighted && a.ops[newest.op].invoked.line > a.ops[part.op].completed.line {
		a.report(checker.TornTransaction, "%s in a transaction that committed, since %s. Nobody read the first, although later %s and that was read.",
			missing, part, newest)
	}
}

// checkProcessing asks whether each record went into at most one committed
// transaction that both consumes for the group and produces.
func (a *analysis) checkProcessing() {
	subscribed := make([]bool, len(a.processes))
	consumed := map[int32]sighting{}
	for i := range a.ops {
		o := &a.ops[i]
		if (o.function == fAssign || o.function == fSubscribe) && o.outcome != history.Fail {
			subscribed[o.process] = o.function == fSubscribe && !o.seeks
		}
		if !subscribed[o.process] || !a.committed[i] || !slices.ContainsFunc(o.items, func(it item) bool { return it.sent }) {
			continue
		}
		for j, it := range o.items {
			if !it.polled() {
				continue
			}
			read := sighting{int32(i), int32(j)}
			if earlier, again := consumed[it.record]; again && earlier.op != read.op && a.item(earlier).offset == it.offset {
				a.report(checker.ProcessedTwice, "%s, as before %s. Both had subscribed, and both committed output.", read, earlier)
			}
			consumed[it.record] = read
		}
	}
}
