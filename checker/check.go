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
	} else if !a.anyCommitted() {
		a.giveUp("no transaction with an acknowledged write committed")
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
	a.checkTransactions()
	a.checkTotal()
	a.checkGroups()
	a.checkTables()
	a.checkRetention()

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

func (a *analysis) anyCommitted() bool {
	for i := range a.History.Sends {
		if record := history.RecordID(i + 1); a.SendOp(record).Outcome == history.OK && a.State(record) == ledger.Committed {
			return true
		}
	}
	return false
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
