package window

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
)

// entry is a record at an offset, as some client saw it.
type entry struct {
	offset int64
	record history.RecordID
}

func (e entry) String() string { return fmt.Sprintf("[%d: record %d]", e.offset, e.record) }

// logWindow is the operations on an anomaly's offset and the one before it.
type logWindow struct {
	*history.History
	anomaly    checker.Anomaly
	partition  history.PartitionID
	appended   []entry
	operations []operation
}

func logOperations(h *history.History, anomaly checker.Anomaly) []operation {
	partition := slices.Index(h.Partitions, anomaly.Partition)
	if partition < 0 || anomaly.Offset < 0 || len(anomaly.Witness) == 0 {
		return nil
	}
	w := &logWindow{History: h, anomaly: anomaly, partition: history.PartitionID(partition)}
	for i, send := range h.Sends {
		if h.Ops[send.Op].Outcome == history.OK && w.covers(send.Partition, send.Offset) {
			w.addAppend(entry{send.Offset, h.Identity(history.RecordID(i + 1))}, &h.Ops[send.Op], true)
		}
	}
	var read []entry
	for i := range h.Ops {
		op := &h.Ops[i]
		for _, r := range h.ReadsOf(op) {
			if e := (entry{r.Offset, r.Record}); w.covers(r.Partition, r.Offset) && !slices.Contains(read, e) {
				read = append(read, e)
				w.addRead(e, op)
			}
		}
		if op.Outcome == history.OK && (op.Function == history.OpFinalRead || op.Function == history.OpEndOffset) {
			w.addEnd(op)
		}
	}
	return w.operations
}

func (w *logWindow) covers(partition history.PartitionID, offset int64) bool {
	return partition == w.partition && offset >= 0 && (offset == w.anomaly.Offset-1 ||
		slices.ContainsFunc(w.anomaly.Witness, func(e checker.Evidence) bool { return e.Partition == w.anomaly.Partition && e.Offset == offset }))
}

func (w *logWindow) add(op *history.Op, ret int64, text string, apply func(state) (bool, state)) {
	w.operations = append(w.operations, operation{w.Clients[op.Process].Name, op.Invoked.Order, ret, text, apply})
}

// addAppend adds a send. If the anomaly is that it was read though it had failed or aborted, it takes no effect.
func (w *logWindow) addAppend(e entry, send *history.Op, acknowledged bool) {
	w.appended = append(w.appended, e)
	isAborted := send.Transaction != history.NoTransaction && w.Ops[w.Transaction(send.Transaction).Op].Outcome != history.OK
	if w.anomaly.Kind == checker.AbortedRead && e.offset == w.anomaly.Offset && (isAborted || send.Outcome == history.Fail) {
		w.add(send, send.Completed.Order, fmt.Sprintf("append(record %d) → aborted", e.record), func(s state) (bool, state) { return true, s })
		return
	}
	ret, text := int64(history.Never), fmt.Sprintf("append(record %d) → ?", e.record)
	if acknowledged {
		ret, text = send.Completed.Order, fmt.Sprintf("append(record %d) → %d", e.record, e.offset)
	}
	w.add(send, ret, text, func(s state) (bool, state) { return e.offset >= s.end, state{s.entries + e.String(), e.offset + 1} })
}

func (w *logWindow) addRead(e entry, poll *history.Op) {
	if send := w.Send(e.record); send != nil && !slices.Contains(w.appended, e) {
		w.addAppend(e, &w.Ops[send.Op], false)
	}
	w.add(poll, poll.Completed.Order, fmt.Sprintf("read(%d) → record %d", e.offset, e.record), func(s state) (bool, state) {
		return strings.Contains(s.entries, e.String()), s
	})
}

// addEnd adds a final read that fell short of the anomaly, or a query of the witness. No
// other query belongs here: it gives the high watermark, which may trail an append.
func (w *logWindow) addEnd(op *history.Op) {
	end := w.Mark(op)
	witnessed := slices.ContainsFunc(w.anomaly.Witness, func(e checker.Evidence) bool {
		return e.Function == op.Function && e.Completed == op.Completed.Time
	})
	if end.Partition != w.partition || !witnessed && (op.Function != history.OpFinalRead || end.Offset > w.anomaly.Offset) {
		return
	}
	w.add(op, op.Completed.Order, fmt.Sprintf("end() → %d", end.Offset), func(s state) (bool, state) {
		return end.Offset >= s.end, state{s.entries, end.Offset}
	})
}
