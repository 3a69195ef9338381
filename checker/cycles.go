package checker

import (
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
)

// dependency says that a poll of one transaction read an entry that another wrote.
type dependency struct {
	poll   int32
	entry  *ledger.Entry
	writer history.TransactionID
}

// cycleSearch walks the write-read graph depth first. Writes of different
// transactions interleave by design, so there are no write-write edges.
type cycleSearch struct {
	*analysis
	reads [][]dependency // by the reader's TransactionID
	depth []int          // by TransactionID: one more than its place in path, zero before its visit, finished after
	path  []dependency
	spent int // the steps of path below this are part of a reported cycle, or lead to one
}

const finished = -1

// checkCycles reports write-read cycles that share no transaction.
func (a *analysis) checkCycles() {
	h := a.History
	s := cycleSearch{analysis: a, reads: make([][]dependency, len(h.Transactions)+1), depth: make([]int, len(h.Transactions)+1)}
	for i := range h.Ops {
		op := &h.Ops[i]
		if op.Function != history.OpPoll || op.Transaction == history.NoTransaction || h.Clients[op.Process].Isolation != history.ReadCommitted {
			continue
		}
		for _, index := range a.OfRead[op.Reads.From:op.Reads.To] {
			if entry := &a.Entries[index]; entry.Record != history.NoRecord {
				s.reads[op.Transaction] = append(s.reads[op.Transaction], dependency{int32(i), entry, a.SendOp(entry.Record).Transaction})
			}
		}
	}
	for id := range s.reads {
		if s.depth[id] == 0 {
			s.visit(history.TransactionID(id))
		}
	}
}

func (s *cycleSearch) visit(reader history.TransactionID) {
	place := len(s.path)
	s.depth[reader] = place + 1
	for _, step := range s.reads[reader] {
		s.path = append(s.path[:place], step)
		if depth := s.depth[step.writer]; depth == 0 {
			s.visit(step.writer)
		} else if depth > s.spent {
			s.reportCycle(s.path[depth-1:])
			s.spent = len(s.path)
		}
	}
	s.path, s.spent, s.depth[reader] = s.path[:place], min(s.spent, place), finished
}

func (s *cycleSearch) reportCycle(cycle []dependency) {
	var witness []Evidence
	for _, step := range cycle {
		witness = append(witness, s.read(step.poll, step.entry), s.sent(step.entry.Record))
	}
	s.report(about(WriteReadCycle, witness...))
}
