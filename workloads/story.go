package workloads

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// strikesToldMax keeps a story short. The case has the whole schedule.
const strikesToldMax = 4

// story is sentences that each happen at some time.
type story []sentence

type sentence struct {
	time time.Duration
	text string
}

func (s *story) add(at time.Duration, text string) { *s = append(*s, sentence{at, text}) }

func (s story) lines() []string {
	slices.SortStableFunc(s, func(a, b sentence) int { return cmp.Compare(a.time, b.time) })
	lines := make([]string, len(s))
	for i, sentence := range s {
		lines[i] = fmt.Sprintf("At %v %s.", sentence.time.Round(time.Millisecond), sentence.text)
	}
	return lines
}

// tellDrop says how a batch came to be written and then dropped.
func (t *trial) tellDrop(partition event.Partition, fate checker.Fate) []string {
	var s story
	by := fate.DroppedBy
	s.add(fate.AppendedAt, tellAppend(partition, fate))
	if fate.Committed {
		s.add(fate.CommittedAt, fmt.Sprintf("it was committed; the ISR was %s, and its minimum %d", nodeList(fate.ISR), fate.MinISR))
	} else {
		s[0].text += ", and acknowledged it before the other replicas had it"
	}
	if by.LostData {
		t.addLastOfISR(&s, partition, by.Leader, fate.CommittedAt, by.LostDataAt)
		s.add(by.LostDataAt, nodeName(by.Leader)+" came back with less data than it had written")
	}
	s.add(by.Time, fmt.Sprintf("%s took over in epoch %d without it (%s election)", nodeName(by.Leader), by.Epoch, by.Election))
	t.addStrikes(&s, min(fate.AppendedAt, by.Time), by.Time, t.chronicle.stateAt(partition, fate.AppendedAt).Replicas)
	return s.lines()
}

// addLastOfISR says why a broker had to lead again, if the ISR had shrunk to it and nothing remembers the others.
func (t *trial) addLastOfISR(s *story, partition event.Partition, broker int32, from, to time.Duration) {
	if t.scenario.Broker.EligibleLeaderReplicas {
		return
	}
	var alone *event.Entry
	for i, entry := range t.chronicle.entries {
		switch state, ok := entry.Event.(event.PartitionChanged); {
		case !ok || state.Partition != partition || entry.Time > to:
		case !slices.Equal(state.ISR, []int32{broker}):
			alone = nil
		case alone == nil:
			alone = &t.chronicle.entries[i]
		}
	}
	if alone != nil && alone.Time > from {
		s.add(alone.Time, fmt.Sprintf("the ISR shrank to %s, so that no other replica could be elected", nodeName(broker)))
	}
}

// tellRetry says how a batch came to be written twice.
func (t *trial) tellRetry(partition event.Partition, first, again checker.Fate) []string {
	var s story
	s.add(first.AppendedAt, tellAppend(partition, first))
	s.add(again.AppendedAt, fmt.Sprintf("another attempt at it reached %s, which could not tell, and appended it at offset %d", nodeName(again.Leader), again.Offset))
	t.addStrikes(&s, first.AppendedAt, again.AppendedAt, nil)
	return s.lines()
}

// tellOvertaking says how a batch that was sent at some time fell behind a later one.
func (t *trial) tellOvertaking(partition event.Partition, ahead, behind checker.Fate, sent time.Duration) []string {
	var s story
	s.add(sent, behind.Request.Client+" sent the earlier record")
	s.add(ahead.AppendedAt, fmt.Sprintf("%s appended the later record at offset %d of %v", nodeName(ahead.Leader), ahead.Offset, partition))
	s.add(behind.AppendedAt, fmt.Sprintf("a retry of the earlier record reached %s, which appended it at offset %d", nodeName(behind.Leader), behind.Offset))
	t.addStrikes(&s, sent, behind.AppendedAt, nil)
	return s.lines()
}

// addStrikes adds the latest faults that were in effect between two times. If
// nodes is not nil, it leaves out faults that struck none of them.
func (t *trial) addStrikes(s *story, from, to time.Duration, nodes []int32) {
	told := 0
	for _, strike := range slices.Backward(t.nemesis.Strikes()) {
		over := strike.Until < from
		if strike.Skipped == "" && strike.Time <= to && !over && told < strikesToldMax && (nodes == nil || struck(strike, nodes)) {
			s.add(strike.Time, tellStrike(strike))
			told++
		}
	}
}

func tellAppend(partition event.Partition, fate checker.Fate) string {
	batch := "a batch of its own" // a coordinator's records, or a marker
	if fate.Request.Client != "" {
		batch = fate.Request.Client + "'s batch"
	}
	return fmt.Sprintf("%s, leading %v in epoch %d, appended %s at offset %d", nodeName(fate.Leader), partition, fate.Epoch, batch, fate.Offset)
}

func tellStrike(strike nemesis.Strike) string {
	text := "came the fault " + string(strike.Fault.Kind)
	if len(strike.Machines) > 0 {
		text += " on " + strings.Join(strike.Machines, ", ")
	}
	if strike.Fault.Listener != "" {
		text += " (" + strike.Fault.Listener + " listener)"
	}
	if span := strike.Until - strike.Time; span > 0 {
		text += " for " + span.Round(time.Millisecond).String()
	}
	if strike.Beyond != "" {
		text += ", which is beyond Kafka's promise: " + strike.Beyond
	}
	return text
}

func nodeName(id int32) string { return "node-" + strconv.Itoa(int(id)) }

func nodeList(ids []int32) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = nodeName(id)
	}
	return "[" + strings.Join(names, ", ") + "]"
}
