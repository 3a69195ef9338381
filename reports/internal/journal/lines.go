package journal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/reports/internal/traffic"
	"github.com/kafsim/kafsim/workloads"
)

// Nemesis stands in place of a machine for a fault that strikes none in particular.
const Nemesis = "nemesis"

// Line is one thing that happened on one machine.
type Line struct {
	Step    uint64
	Time    time.Duration
	Machine string
	Text    string
	IsFault bool
}

// Lines lists in order the faults, the nodes' events, the clients' operations
// and perhaps the messages of a run, as far as keep wants their machine and time.
func Lines(r *workloads.Recording, messages bool, keep func(machine string, at time.Duration) bool) []Line {
	var lines []Line
	add := func(line Line, text func() string) {
		if keep(line.Machine, line.Time) {
			line.Text = text()
			lines = append(lines, line)
		}
	}
	addFaults(r, add)
	for _, site := range append([]*workloads.Recording{r}, r.Abroad...) {
		for _, e := range site.Events {
			add(Line{Step: e.Step, Time: e.Time, Machine: site.Prefix + Node(e.Node)}, func() string { return Event(e.Event) })
		}
		addOperations(site, add)
	}
	if messages {
		r.Tap(traffic.NewReader(func(m *traffic.Message) {
			add(Line{Step: m.Step, Time: m.Time, Machine: m.From}, func() string { return ofMessage(m) })
		}).Observe)
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Step, b.Step)) })
	return lines
}

func addFaults(r *workloads.Recording, add func(Line, func() string)) {
	for i, strike := range r.Faults {
		machines, steps := strike.Machines, r.FaultSteps[i]
		if len(machines) == 0 {
			machines = []string{Nemesis}
		}
		for _, machine := range machines {
			due := Line{Step: steps[0], Time: strike.Time, Machine: machine, IsFault: true}
			if strike.Skipped != "" {
				add(due, func() string { return fmt.Sprintf("FAULT SKIPPED %s: %s", strike.Fault.Kind, strike.Skipped) })
				continue
			}
			add(due, func() string { return "FAULT " + Fault(strike) })
			if strike.Until > strike.Time && steps[1] > 0 {
				add(Line{Step: steps[1], Time: strike.Until, Machine: machine, IsFault: true}, func() string { return "FAULT OVER " + string(strike.Fault.Kind) })
			}
		}
	}
}

func addOperations(r *workloads.Recording, add func(Line, func() string)) {
	h, record := r.History, history.NoRecord
	for i := range h.Ops {
		op := &h.Ops[i]
		machine := r.MachineOf("")
		if op.Process != history.NoProcess {
			machine = r.MachineOf(h.Clients[op.Process].Name)
		}
		at := func(instant history.Instant) Line {
			return Line{Step: r.StepAt(instant), Time: instant.Time, Machine: machine}
		}
		describe := func() string { return ofOperation(h, op) }
		switch op.Function {
		case history.OpSend:
			record++
			add(at(op.Invoked), func() string { return fmt.Sprintf("sends record %d", record) })
			describe = func() string { return SendOutcome(h, record) }
		case history.OpTransaction:
			add(at(op.Invoked), func() string { return fmt.Sprintf("begins transaction %d", op.Transaction) })
			describe = func() string { return TransactionOutcome(h, op) }
		}
		if op.Completed.Order != history.Never {
			add(at(op.Completed), describe)
		}
	}
}

// SendOutcome says what a producer was told of a record.
func SendOutcome(h *history.History, record history.RecordID) string {
	send := h.Send(record)
	switch op := &h.Ops[send.Op]; {
	case op.Outcome == history.Fail:
		return fmt.Sprintf("is told that record %d failed: %s", record, h.Errors[op.Error])
	case op.Outcome == history.Info:
		return fmt.Sprintf("is left unsure of record %d: %s", record, cmp.Or(h.Errors[op.Error], "no answer"))
	case send.Acks == history.AcksNone:
		return fmt.Sprintf("takes record %d for sent, with acks=0", record)
	}
	return fmt.Sprintf("is told that record %d is at %s", record, Place(h.Partitions[send.Partition], send.Offset))
}

// TransactionOutcome says what a producer was told of a transaction.
func TransactionOutcome(h *history.History, op *history.Op) string {
	verb := [...]string{history.Info: "is left unsure of", history.OK: "has committed", history.Fail: "has aborted"}[op.Outcome]
	return fmt.Sprintf("%s transaction %d", verb, op.Transaction) + when(op.Error != 0, ": "+h.Errors[op.Error])
}

func ofOperation(h *history.History, op *history.Op) string {
	var places []string
	reads := h.ReadsOf(op)
	for first, i := 0, 1; i <= len(reads); i++ {
		if i == len(reads) || reads[i].Partition != reads[first].Partition {
			places = append(places, fmt.Sprintf("%s of %v", Offsets(reads[first].Offset, reads[i-1].Offset), h.Partitions[reads[first].Partition]))
			first = i
		}
	}
	if op.Function == history.OpPoll {
		return "reads " + strings.Join(places, ", ")
	}
	for _, mark := range h.MarksOf(op) {
		if mark.Partition != history.NoPartition {
			places = append(places, Place(h.Partitions[mark.Partition], mark.Offset))
		}
	}
	return op.Function.String() + when(len(places) > 0, ": "+strings.Join(places, ", ")) +
		when(op.Outcome != history.OK, " ("+op.Outcome.String()+")") + when(op.Error != 0, ": "+h.Errors[op.Error])
}

func ofMessage(m *traffic.Message) string {
	verb := "answers"
	if m.ToListener {
		verb = "asks"
	}
	return fmt.Sprintf("%s %s: %s v%d, request %d, %d bytes", verb, m.To, m.Name(), m.Version, m.CorrelationID, m.Size)
}
