package checker

import (
	"fmt"
	"time"

	"github.com/kafsim/kafsim/checker/history"
)

// checkProgress asks whether all that was expected after healing came in time.
func (a *analysis) checkProgress() {
	h := a.History
	positions := newGrid[int64](h)
	catchUps := newGrid[[]int32](h)
	writes := make([][]int32, len(h.Partitions))
	met := map[int32]time.Duration{} // when each expectation was first met

	reach := func(op *history.Op, partition history.PartitionID, position int64) {
		*positions.at(op.Process, partition) = position
		for _, index := range *catchUps.at(op.Process, partition) {
			if _, done := met[index]; !done && position >= h.Mark(&h.Ops[index]).Offset {
				met[index] = op.Completed.Time
			}
		}
	}
	var expectations []int32
	for i := range h.Ops {
		switch op := &h.Ops[i]; op.Function {
		case history.OpPoll:
			for _, read := range h.ReadsOf(op) {
				reach(op, read.Partition, read.Offset+1)
			}
		case history.OpSeek, history.OpResetOutOfRange, history.OpResetTruncated, history.OpPosition:
			reach(op, h.Mark(op).Partition, max(h.Mark(op).Offset, 0))
		case history.OpExpectCatchUp:
			partition := h.Mark(op).Partition
			waiting := catchUps.at(op.Process, partition)
			*waiting, expectations = append(*waiting, int32(i)), append(expectations, int32(i))
			reach(op, partition, *positions.at(op.Process, partition))
		case history.OpExpectWrite:
			partition := h.Mark(op).Partition
			writes[partition], expectations = append(writes[partition], int32(i)), append(expectations, int32(i))
		case history.OpFinalRead:
			met[int32(i)], expectations = op.Completed.Time, append(expectations, int32(i))
		case history.OpExpectStableOffset:
			met[int32(i)], expectations = a.stableAt(h.Mark(op)), append(expectations, int32(i))
		case history.OpHeal:
			a.checkSendsComplete(op)
		}
	}
	a.meetWrites(writes, met)
	for _, index := range expectations {
		metAt, done := met[index]
		if !done {
			metAt = history.Never
		}
		a.checkExpectation(index, h.Mark(&h.Ops[index]), metAt)
	}
}

// stableAt tells when a last stable offset first reached a mark, or Never.
func (a *analysis) stableAt(mark history.Mark) time.Duration {
	for _, query := range a.Logs[mark.Partition].StableQueries {
		if a.answer(query).Offset >= mark.Offset {
			return a.History.Ops[query].Completed.Time
		}
	}
	return history.Never
}

// meetWrites notes the first acknowledgement after each expectation of a write.
func (a *analysis) meetWrites(writes [][]int32, met map[int32]time.Duration) {
	h := a.History
	for _, send := range h.Sends {
		op := &h.Ops[send.Op]
		if op.Outcome != history.OK || send.Partition == history.NoPartition {
			continue
		}
		for _, index := range writes[send.Partition] {
			if op.Completed.Order < h.Ops[index].Invoked.Order {
				break
			}
			if metAt, done := met[index]; !done || op.Completed.Time < metAt {
				met[index] = op.Completed.Time
			}
		}
	}
}

func (a *analysis) checkExpectation(index int32, mark history.Mark, metAt time.Duration) {
	op := &a.History.Ops[index]
	switch {
	case metAt <= mark.Deadline:
	case op.Invoked.Time >= mark.Deadline: // the run spent the time waiting for something else
		a.giveUp(fmt.Sprintf("no time was left to check %v for %v", op.Function, a.partition(mark.Partition)))
	case a.History.End >= mark.Deadline:
		anomaly := stuck(a.markedAt(index, mark), mark.Deadline)
		if op.Function == history.OpExpectCommitted || op.Function == history.OpExpectOwners {
			anomaly.Group = a.History.Groups[mark.Group].Name
		}
		a.report(anomaly)
	default:
		a.giveUp(fmt.Sprintf("the history ends before the deadline of an unmet %v for %v", op.Function, a.partition(mark.Partition)))
	}
}

func (a *analysis) checkSendsComplete(heal *history.Op) {
	allowance := a.History.Mark(heal).Deadline - heal.Invoked.Time
	for i := range a.History.Sends {
		record := history.RecordID(i + 1)
		op := a.SendOp(record)
		deadline := max(heal.Invoked.Time, op.Invoked.Time) + allowance
		if op.Completed.Time > deadline && a.History.End >= deadline {
			a.report(stuck(a.sent(record), deadline))
		}
	}
}

func stuck(evidence Evidence, deadline time.Duration) Anomaly {
	anomaly := about(Stuck, evidence)
	anomaly.Time = deadline
	return anomaly
}
