package trail

import (
	"fmt"
	"strings"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/reports/internal/journal"
)

// addWitness tells the evidence that is no step of a record's own way.
func (f *follower) addWitness() {
	for _, e := range f.anomaly.Witness {
		machine := f.machineOf(e.Process)
		ofRecord := e.Function == history.OpSend || e.Function == history.OpPoll || e.Function == history.OpProcessed
		if ofRecord && f.follows(f.History.Identity(e.Record)) {
			if e.Function == history.OpProcessed || f.anomaly.Group != "" {
				f.cover(machine, e.Completed)
			}
			continue
		}
		f.cover(machine, e.Invoked, e.Completed)
		begins, ends := phasesOf(e)
		switch {
		case e.Completed == history.Never && begins == "":
			begins, ends = ends, ""
		case e.Completed == history.Never:
			ends = ""
		}
		if begins != "" {
			f.noteAs(e.Process, e.Invoked, Grave, begins)
		}
		if ends != "" {
			f.noteAs(e.Process, e.Completed, Grave, ends)
		}
		f.addTransaction(e.Transaction.Number)
	}
	if len(f.anomaly.Witness) == 0 && len(f.anomaly.Brokers) > 0 {
		f.cover("", max(0, f.anomaly.Time-leadTime), f.anomaly.Time)
		f.note(f.anomaly.Time, journal.Node(f.anomaly.Brokers[0]), Grave, "breaks an invariant: "+f.anomaly.Kind.Meaning())
	}
}

// phasesOf words an operation as it begins, if that matters, and as it ends.
func phasesOf(e checker.Evidence) (begins, ends string) {
	place := journal.Place(e.Partition, e.Offset)
	switch e.Function {
	case history.OpCommitOffsets:
		begins = "asks to commit " + place + " as the group's position"
		if e.Transaction.Number != history.NoTransaction {
			return begins + fmt.Sprintf(", in transaction %d", e.Transaction.Number), ""
		}
		return begins, [...]string{history.OK: "is told that the offset is committed", history.Fail: "is told that the commit failed", history.Info: "is left unsure of the commit"}[e.Outcome]
	case history.OpFetchOffsets:
		if e.Offset < 0 {
			return "", "is told that the group has no position in " + place
		}
		return "", "is told that the group's position is " + place
	case history.OpEndOffset:
		return "", fmt.Sprintf("is told that %v ends at offset %d", e.Partition, e.Offset)
	case history.OpSeek, history.OpResetOutOfRange, history.OpResetTruncated:
		return "", "moves to " + place
	case history.OpPollCorrupt:
		return "", "meets a corrupt batch at " + place
	case history.OpExpectWrite, history.OpExpectCatchUp, history.OpExpectCommitted, history.OpExpectOwners, history.OpExpectStableOffset:
		return "begins to wait in vain for progress at " + place, ""
	case history.OpScan:
		return "begins a scan, up to " + place, "finishes the scan"
	}
	return "", strings.TrimPrefix(e.String(), e.Process+" ")
}
