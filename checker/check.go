// Package checker judges a run. Check looks at what clients saw, and Replication
// at what brokers did. Both are pure and share no logic with the brokers.
//
// docs/anomalies.md describes every kind of anomaly.
package checker

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
	"github.com/kafsim/kafsim/node/event"
)

// Result is the verdict on a history.
type Result struct {
	Anomalies []Anomaly // in the order of Kinds, then by time
	Counts    Counts
	// Inconclusive says why the absence of anomalies would prove nothing. It is
	// empty if the history was fully judged.
	Inconclusive string
}

// Counts says how much a history holds.
type Counts struct {
	SendsOK, SendsFail, SendsInfo int
	RecordsRead                   int // by all consumers, repeats included
}

// Valid tells whether the history proves that every promise held.
func (r Result) Valid() bool { return len(r.Anomalies) == 0 && r.Inconclusive == "" }

// Check runs every analysis on a history, which it does not modify.
func Check(h *history.History) Result {
	a := analysis{Ledger: ledger.New(h), result: Result{Counts: count(h)}}
	if a.result.Counts.SendsOK == 0 {
		a.giveUp("no write was acknowledged")
	}
	a.checkWrites()
	a.checkReads()
	a.checkSendOrder()
	a.checkPollOrder()
	for i := range a.Logs {
		regressed := a.checkEndOffsets(&a.Logs[i])
		a.checkLinearizable(history.PartitionID(i), regressed)
	}
	a.checkProgress()

	kinds := Kinds()
	slices.SortStableFunc(a.result.Anomalies, func(x, y Anomaly) int {
		return cmp.Or(slices.Index(kinds, x.Kind)-slices.Index(kinds, y.Kind), cmp.Compare(x.Time, y.Time))
	})
	return a.result
}

func count(h *history.History) Counts {
	var sends [3]int
	for i := range h.Sends {
		sends[h.Ops[h.Sends[i].Op].Outcome]++
	}
	return Counts{sends[history.OK], sends[history.Fail], sends[history.Info], len(h.Reads)}
}

// analysis is one call of Check.
type analysis struct {
	*ledger.Ledger
	result Result
}

func (a *analysis) giveUp(reason string) {
	a.result.Inconclusive = cmp.Or(a.result.Inconclusive, reason)
}

// about returns an anomaly at the place and time of its first evidence.
func about(kind Kind, witness ...Evidence) Anomaly {
	first := witness[0]
	return Anomaly{
		Kind: kind, Count: 1, Partition: first.Partition, Offset: first.Offset, OffsetLast: first.Offset,
		Time: first.Completed, Witness: witness,
	}
}

func (a *analysis) report(anomalies ...Anomaly) {
	a.result.Anomalies = append(a.result.Anomalies, anomalies...)
}

func (a *analysis) evidence(index int32, record history.RecordID, partition history.PartitionID, offset int64) Evidence {
	op := &a.History.Ops[index]
	evidence := Evidence{
		Function: op.Function, Outcome: op.Outcome, Invoked: op.Invoked.Time, Completed: op.Completed.Time,
		Record: record, Partition: a.partition(partition), Offset: offset,
	}
	if op.Process != history.NoProcess {
		evidence.Process = a.History.Clients[op.Process].Name
	}
	return evidence
}

func (a *analysis) partition(id history.PartitionID) event.Partition {
	if id == history.NoPartition {
		return event.Partition{}
	}
	return a.History.Partitions[id]
}

// sent is the evidence of a record's send.
func (a *analysis) sent(record history.RecordID) Evidence {
	send := a.History.Send(record)
	evidence := a.evidence(send.Op, record, send.Partition, send.Offset)
	evidence.Acks = send.Acks
	return evidence
}

// read is the evidence that a poll returned an entry.
func (a *analysis) read(poll int32, entry *ledger.Entry) Evidence {
	return a.evidence(poll, entry.Record, entry.Partition, entry.Offset)
}

// seen is the earliest evidence of an entry: its acknowledgement or its first read.
func (a *analysis) seen(entry *ledger.Entry) Evidence {
	if a.SeenAt(entry) == a.ReadAt(entry) {
		return a.read(entry.Poll, entry)
	}
	return a.sent(entry.Record)
}

// marked is the evidence of an operation that names one place.
func (a *analysis) marked(index int32) Evidence {
	mark := a.History.Mark(&a.History.Ops[index])
	return a.evidence(index, history.NoRecord, mark.Partition, mark.Offset)
}
