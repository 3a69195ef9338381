package jepsen

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/verdict"
)

// The kinds of anomaly that only a Jepsen history can show. The others are the checker's.
const (
	PrecommittedRead         checker.Kind = "precommitted-read"
	InternalPollSkip         checker.Kind = "int-poll-skip"
	InternalNonmonotonicPoll checker.Kind = "int-nonmonotonic-poll"
	InternalSendSkip         checker.Kind = "int-send-skip"
	InternalNonmonotonicSend checker.Kind = "int-nonmonotonic-send"
	WriteCycle               checker.Kind = "G0"
	WriteCycleRealtime       checker.Kind = "G0-realtime"
	WriteReadCycleRealtime   checker.Kind = "G1c-realtime"
	EmptyTransactionGraph    checker.Kind = "empty-transaction-graph"
	UnassignedRead           checker.Kind = "unassigned-read"
)

// meanings also replaces those of the checker's kinds that mean something else here.
var meanings = map[checker.Kind]string{
	PrecommittedRead:         "a transaction read its own write before it had committed",
	InternalPollSkip:         "a consumer passed over records within one operation",
	InternalNonmonotonicPoll: "a consumer went back within one operation",
	InternalSendSkip:         "other records lie between two sends of one operation",
	InternalNonmonotonicSend: "the sends of one operation are in the log in another order",
	WriteCycle:               "the writes of transactions are interleaved",
	WriteCycleRealtime:       "the order of writes and real time form a cycle",
	checker.WriteReadCycle:   "transactions depend on each other's writes",
	WriteReadCycleRealtime:   "a transaction depends on one that began after it had ended",
	EmptyTransactionGraph:    "no operation depends on another, so the history shows nothing",
	UnassignedRead:           "a consumer read a key that was not assigned to it",
	checker.ProcessedTwice:   "two committed transactions of the group consumed one record",
}

// Options are those of Jepsen's checker.
type Options struct {
	// Subscribe says that :sub-via contains :subscribe. It allows skips and rewinds between operations.
	Subscribe bool
	// WriteDependencies is :ww-deps. It adds write-write edges to the graph, and allows every cycle.
	WriteDependencies bool
}

func (o Options) allow(kind checker.Kind) bool {
	switch kind {
	case InternalSendSkip, WriteCycle, WriteCycleRealtime:
		return true
	case checker.PollSkip, checker.NonmonotonicPoll:
		return o.Subscribe
	case checker.WriteReadCycle, WriteReadCycleRealtime:
		return o.WriteDependencies
	}
	return false
}

// CheckAsJepsen judges the history by Jepsen's rules. Where Jepsen's checker
// crashes or has a bug, it gives the answer that the rules imply.
func (h *History) CheckAsJepsen(options Options) verdict.Verdict {
	a := newAnalysis(h, true)
	a.checkRecords()
	a.checkOrder()
	if edges := a.checkCycles(options.WriteDependencies); edges == 0 && len(h.ops) > 0 {
		a.verdict.Add(EmptyTransactionGraph, 1, func() verdict.Example {
			return verdict.Example{Witness: "No send or poll read from another, or began after another had succeeded.", Time: h.end}
		})
	}
	return a.finish(options.allow)
}

// Check judges the history by kafsim's rules, which find more than Jepsen's and
// report nothing that Kafka allows.
func (h *History) Check() verdict.Verdict {
	a := newAnalysis(h, false)
	a.checkRecords()
	a.checkOrder()
	a.checkCycles(false)
	a.checkTiming()
	a.checkProcessing()
	if !slices.ContainsFunc(a.facts, func(f facts) bool { return f.send.op != none && a.committed[f.send.op] }) {
		a.verdict.Inconclusive = "no write was acknowledged"
	}
	return a.finish(func(checker.Kind) bool { return false })
}

// analysis is one judgement of a history.
type analysis struct {
	*History
	asJepsen  bool
	facts     []facts   // by record
	committed []bool    // by operation
	logs      [][]place // by key, in the order of offsets
	verdict   verdict.Verdict
}

func newAnalysis(h *History, asJepsen bool) *analysis {
	a := &analysis{History: h, asJepsen: asJepsen}
	a.gatherFacts()
	a.buildLogs()
	return a
}

func (a *analysis) finish(allow func(checker.Kind) bool) verdict.Verdict {
	v := a.verdict
	if len(a.ops) == 0 {
		v.Inconclusive = "the history holds no operation of a client"
	}
	var sends [3]int
	for at, it := range a.sightings {
		if it.sent {
			sends[a.ops[at.op].outcome]++
		} else {
			v.Counts.RecordsRead++
		}
	}
	v.Counts.SendsOK, v.Counts.SendsFail, v.Counts.SendsInfo = sends[history.OK], sends[history.Fail], sends[history.Info]
	for i := range v.Findings {
		finding := &v.Findings[i]
		finding.Meaning, finding.Allowed = cmp.Or(meanings[finding.Kind], finding.Meaning), allow(finding.Kind)
	}
	// The checker's order is that of gravity. The kinds that it lacks go last.
	kinds := checker.Kinds()
	rank := func(f verdict.Finding) uint { return uint(slices.Index(kinds, f.Kind)) }
	slices.SortFunc(v.Findings, func(x, y verdict.Finding) int {
		return cmp.Or(cmp.Compare(rank(x), rank(y)), cmp.Compare(x.Kind, y.Kind))
	})
	return v
}
