package trail

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/reports/internal/traffic"
)

const (
	// slowAfter is the delay of a message that is remarked on.
	slowAfter = 50 * time.Millisecond
	// lateAfter is the age of a request at which its effect names it.
	lateAfter = time.Second
)

var requestsOf = map[history.Function][]kmsg.Key{
	history.OpEndOffset:     {kmsg.ListOffsets},
	history.OpStableOffset:  {kmsg.ListOffsets},
	history.OpCommitOffsets: {kmsg.OffsetCommit, kmsg.TxnOffsetCommit},
	history.OpFetchOffsets:  {kmsg.OffsetFetch},
	history.OpInit:          {kmsg.InitProducerID},
}

// isAbout reports whether a request serves an operation of the witness, or may end the transaction of a record.
func (f *follower) isAbout(m *traffic.Message) bool {
	if m.Key == kmsg.EndTxn {
		return f.transactionOf(m) != nil
	}
	return slices.ContainsFunc(f.anomaly.Witness, func(e checker.Evidence) bool {
		return slices.Contains(requestsOf[e.Function], m.Key) && e.Invoked <= m.Time && m.Time < e.Completed && f.machineOf(e.Process) == m.From
	})
}

// transactionOf returns the first transaction of the records that an EndTxn could reach, if it were slow enough.
func (f *follower) transactionOf(end *traffic.Message) (first *history.Op) {
	h := f.History
	for _, record := range f.Records {
		if id := h.Ops[h.Send(record).Op].Transaction; id != history.NoTransaction {
			op := &h.Ops[h.Transaction(id).Op]
			if f.clientOf(op) == end.From && end.Time <= op.Completed.Time && (first == nil || op.Invoked.Time < first.Invoked.Time) {
				first = op
			}
		}
	}
	return first
}

func (f *follower) addMessages(hops []hop, stored []storage) {
	for i, h := range hops {
		step := Step{Time: h.Time, Machine: h.From, To: h.To, Text: h.text, Tone: Plain, Lost: h.Received == history.Never}
		isCopy := h.record != history.NoRecord && journal.IsNode(h.To)
		switch delay := h.Received - h.Time; {
		case isCopy && h.Time > f.span.to && !f.isOfRecord(), h.Key == kmsg.EndTxn && !f.reaches(h):
			continue
		case step.Lost:
			step.Aside = "never arrives"
		case isCopy && !isStored(h, hops[i+1:], stored):
			step.Aside = h.To + " does not store it"
		case delay >= slowAfter:
			step.Aside = "takes " + journal.Duration(delay)
		}
		if h.Key == kmsg.EndTxn && h.ToListener && h.Time < f.transactionOf(h.Message).Invoked.Time {
			step.Text += ", for an earlier transaction"
			f.note(h.Received, h.To, Grave, "only now receives the EndTxn that was sent at "+journal.Instant(h.Time))
			f.cover(h.From, h.Time)
		}
		f.Steps = append(f.Steps, step)
	}
}

// reaches reports whether an EndTxn, or the one that a response answers, was sent or arrived during its transaction.
func (f *follower) reaches(h hop) bool {
	request := h.Message
	if !h.ToListener {
		request = h.Request
	}
	op := f.transactionOf(request)
	return request.Time >= op.Invoked.Time || request.Received > op.Invoked.Time && request.Received <= op.Completed.Time && request.Received != history.Never
}

// isStored reports whether a follower appended what a response brought, before another brought it again.
func isStored(h hop, later []hop, stored []storage) bool {
	again := time.Duration(history.Never)
	if i := slices.IndexFunc(later, func(l hop) bool { return l.To == h.To && l.record == h.record && l.offset == h.offset }); i >= 0 {
		again = later[i].Received
	}
	return slices.ContainsFunc(stored, func(s storage) bool {
		return s.machine == h.To && s.record == h.record && s.offset == h.offset && h.Received <= s.time && s.time < again
	})
}
