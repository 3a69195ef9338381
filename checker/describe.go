package checker

import (
	"fmt"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

// String describes the anomaly in one sentence.
func (a Anomaly) String() string {
	if a.Detail != "" {
		return a.Detail
	}
	if len(a.Witness) == 0 {
		return a.describeInvariant()
	}
	first, rest := a.Witness[0], a.Witness[1:]
	switch a.Kind {
	case LostWrite, LastValueLost:
		return fmt.Sprintf("%v, but the record is not in the log.", first)
	case Unseen:
		return fmt.Sprintf("%v, but nobody read the record.", first)
	case Duplicate:
		return fmt.Sprintf("One record is in the log %d times: %s.", len(a.Witness), join(a.Witness))
	case NonmonotonicSend:
		return fmt.Sprintf("%v, ahead of a record that it had sent earlier: %s.", first, join(rest))
	case InventedRecord:
		return fmt.Sprintf("%v, but nobody had sent it.", first)
	case CorruptedRecord:
		if first.Function == history.OpPollCorrupt {
			return fmt.Sprintf("%v.", first)
		}
		return fmt.Sprintf("%v, with other content than was sent.", first)
	case InconsistentOffsets:
		return fmt.Sprintf("One offset held different records: %s.", join(a.Witness))
	case PollSkip:
		return fmt.Sprintf("%v, passing over %s.", first, a.offsets())
	case NonmonotonicPoll:
		return fmt.Sprintf("%v, going back after %s.", first, join(rest))
	case VanishedRead:
		return fmt.Sprintf("%v, but the record is no longer there.", first)
	case Nonlinearizable:
		return fmt.Sprintf("%v, which no single log allows after %s.", first, join(rest))
	case Stuck:
		return a.describeStuck()
	case TornTransaction:
		return fmt.Sprintf("%v, and that record is missing, but another of the transaction is there: %s.", first, join(rest))
	case WriteReadCycle:
		return fmt.Sprintf("Transactions depend on their own writes: %s.", join(a.Witness))
	case WrongTotal:
		return fmt.Sprintf("The total is off by %d, and this transfer does not balance: %s.", a.Total, join(a.Witness))
	case ProcessedTwice:
		return fmt.Sprintf("Group %s processed a record again: %s.", a.Group, join(a.Witness))
	case NeverProcessed:
		return fmt.Sprintf("Group %s never processed %s of %v: %s.", a.Group, a.offsets(), a.Partition, join(a.Witness))
	case UncommittedOffset:
		return fmt.Sprintf("Group %s has an offset that was not committed: %s.", a.Group, join(a.Witness))
	case NonlinearizableOffset, NonlinearizableKey:
		return fmt.Sprintf("No single order explains this: %s.", join(a.Witness))
	case ResurrectedKey, MissedTombstone:
		return fmt.Sprintf("%v, but not the tombstone that deleted its key: %s.", first, join(rest))
	case PrematureDeletion:
		return fmt.Sprintf("Broker %d deleted %s too early, for the reason %q: %s.", a.Brokers[0], a.offsets(), a.Trim.Reason, join(a.Witness))
	default:
		return fmt.Sprintf("%v, although %s.", first, join(rest))
	}
}

func (a Anomaly) describeStuck() string {
	first := a.Witness[0]
	var what string
	switch first.Function {
	case history.OpSend:
		what = fmt.Sprintf("%s had no outcome for record %d, sent at %v,", first.Process, first.Record, rounded(first.Invoked))
	case history.OpExpectWrite:
		what = fmt.Sprintf("%v had taken no write", a.Partition)
	case history.OpExpectCatchUp:
		what = fmt.Sprintf("%s had not reached %s", first.Process, first.place())
	case history.OpExpectCommitted:
		what = fmt.Sprintf("Group %s had not committed %s", a.Group, first.place())
	case history.OpExpectOwners:
		what = fmt.Sprintf("Group %s had not settled on one owner for %v", a.Group, a.Partition)
	case history.OpExpectStableOffset:
		what = fmt.Sprintf("The last stable offset had not reached %s", first.place())
	default:
		what = fmt.Sprintf("The final read of %v had not finished", a.Partition)
	}
	return fmt.Sprintf("%s by %v, although the faults had ended.", what, rounded(a.Time))
}

func (a Anomaly) describeInvariant() string {
	if len(a.Brokers) == 0 {
		return a.Kind.Meaning()
	}
	if text := a.describeZooKeeper(); text != "" {
		return text
	}
	var what string
	switch a.Kind {
	case TwoLeaders:
		what = fmt.Sprintf("led %v as well as broker %d", a.Partition, a.Brokers[1])
	case ReplicaDivergence:
		what = fmt.Sprintf("differed from the committed log of %v at %s, below its high watermark", a.Partition, a.offsets())
	case ReplicaLacksCommitted:
		what = fmt.Sprintf("was in the ISR or ELR of %v without committed %s", a.Partition, a.offsets())
	case FencedInISR:
		what = fmt.Sprintf("was in the ISR of %v although it was fenced", a.Partition)
	case StaleISRProposal:
		what = fmt.Sprintf("joined the ISR of %v, although it had registered anew since the leader proposed that", a.Partition)
	case UnfencedFollower:
		what = fmt.Sprintf("counted towards the high watermark of %v, although it had not heard of the leader's election", a.Partition)
	case UncommittedCleaned:
		what = fmt.Sprintf("cleaned %v at %s, beyond all that was committed", a.Partition, a.offsets())
	case SequenceHole:
		what = fmt.Sprintf("refused a producer's batch as out of order, because %v had taken a later one first, at %s", a.Partition, a.offsets())
	case SequenceReused:
		what = fmt.Sprintf("appended a batch at %s of %v under the producer id, epoch and sequence of an earlier one", a.offsets(), a.Partition)
	case SkippedRecovery:
		what = fmt.Sprintf("registered as cleanly shut down, but had not recovered %v since its last unclean stop", a.Partition)
	case WrongMarker:
		what = fmt.Sprintf("wrote a marker at %s of %v that contradicts the coordinator", a.offsets(), a.Partition)
	default:
		what = fmt.Sprintf("led %v without committed %s", a.Partition, a.offsets())
	}
	return fmt.Sprintf("At %v, in epoch %d, broker %d %s.", rounded(a.Time), a.Epoch, a.Brokers[0], what)
}

func (a Anomaly) offsets() string {
	if a.Offset == a.OffsetLast {
		return fmt.Sprintf("offset %d", a.Offset)
	}
	return fmt.Sprintf("offsets %d to %d", a.Offset, a.OffsetLast)
}

// String describes the evidence as a clause, such as "consumer-1 read record 7
// at offset 3 of orders-0 at 1.5s".
func (e Evidence) String() string {
	if e.Transaction.Number == history.NoTransaction {
		return e.describe()
	}
	return fmt.Sprintf("%s, in %v", e.describe(), e.Transaction)
}

// String names the transaction and says how it ended.
func (t TransactionEvidence) String() string {
	switch {
	case t.Committing == history.Never:
		return fmt.Sprintf("transaction %d (never asked to commit)", t.Number)
	case t.Outcome == history.Fail:
		return fmt.Sprintf("transaction %d (aborted at %v)", t.Number, rounded(t.Ended))
	default:
		return fmt.Sprintf("transaction %d (asked to commit at %v: %v)", t.Number, rounded(t.Committing), t.Outcome)
	}
}

func (e Evidence) describe() string {
	switch e.Function {
	case history.OpSend:
		return e.describeSend()
	case history.OpPoll:
		record := "an unknown record"
		if e.Record != history.NoRecord {
			record = fmt.Sprintf("record %d", e.Record)
		}
		return fmt.Sprintf("%s read %s at %s at %v", e.Process, record, e.place(), rounded(e.Completed))
	case history.OpPollCorrupt:
		return fmt.Sprintf("%s met a corrupt batch at %s at %v", e.Process, e.place(), rounded(e.Completed))
	case history.OpEndOffset:
		return fmt.Sprintf("%s asked at %v and was told at %v that %v ends at offset %d",
			e.Process, rounded(e.Invoked), rounded(e.Completed), e.Partition, e.Offset)
	case history.OpSeek, history.OpResetOutOfRange, history.OpResetTruncated:
		return fmt.Sprintf("%s moved to %s at %v", e.Process, e.place(), rounded(e.Completed))
	case history.OpStableOffset:
		return fmt.Sprintf("%s asked at %v and was told at %v that %v is stable up to offset %d",
			e.Process, rounded(e.Invoked), rounded(e.Completed), e.Partition, e.Offset)
	case history.OpAssigned:
		return fmt.Sprintf("%s held %v in generation %d at %v", e.Process, e.Partition, e.Epoch, rounded(e.Completed))
	case history.OpProcessed:
		return fmt.Sprintf("%s processed record %d from %s at %v", e.Process, e.Record, e.place(), rounded(e.Completed))
	case history.OpCommitOffsets:
		return fmt.Sprintf("%s began at %v to commit %s (%v)", e.Process, rounded(e.Invoked), e.place(), e.Outcome)
	case history.OpFetchOffsets:
		answer := "at " + e.place()
		if e.Offset < 0 {
			answer = "nowhere in " + e.place()
		}
		return fmt.Sprintf("%s asked at %v and was told at %v that the group stands %s", e.Process, rounded(e.Invoked), rounded(e.Completed), answer)
	case history.OpInit:
		return fmt.Sprintf("%s took over the transactional id at %v", e.Process, rounded(e.Completed))
	case history.OpScan, history.OpFinalRead:
		return fmt.Sprintf("%s began at %v to read up to %s", e.Process, rounded(e.Invoked), e.place())
	case history.OpTrimmed:
		return fmt.Sprintf("the log's start moved to %s at %v", e.place(), rounded(e.Completed))
	default:
		return fmt.Sprintf("%v for %s began at %v", e.Function, e.place(), rounded(e.Invoked))
	}
}

func (e Evidence) describeSend() string {
	sent := fmt.Sprintf("%s sent record %d at %v", e.Process, e.Record, rounded(e.Invoked))
	if e.Resend > 0 {
		sent += " once more"
	}
	switch {
	case e.Outcome == history.Fail:
		return fmt.Sprintf("%s and was told at %v that it had failed", sent, rounded(e.Completed))
	case e.Outcome == history.Info:
		return fmt.Sprintf("%s to %s with an unknown outcome", sent, e.place())
	case e.Acks == history.AcksNone:
		return fmt.Sprintf("%s to %s with acks=0", sent, e.place())
	default:
		return fmt.Sprintf("%s and had it acknowledged at %v for %s", sent, rounded(e.Completed), e.place())
	}
}

func (e Evidence) place() string {
	switch {
	case e.Partition == event.Partition{}:
		return "an unknown partition"
	case e.Offset < 0:
		return e.Partition.String()
	default:
		return fmt.Sprintf("offset %d of %v", e.Offset, e.Partition)
	}
}

func rounded(at time.Duration) time.Duration { return at.Round(time.Millisecond) }

func join(witness []Evidence) string {
	clauses := make([]string, len(witness))
	for i, evidence := range witness {
		clauses[i] = evidence.String()
	}
	return strings.Join(clauses, "; ")
}
