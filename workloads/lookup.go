package workloads

import (
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// history is what the clients saw. It is for the time after the run.
func (t *trial) history() *history.History { return t.recorder.Finish() }

// lastOp finds a client's last operation of some sort that had completed by a time, or returns nil.
func (t *trial) lastOp(client string, by time.Duration, wanted func(*history.History, *history.Op) bool) *history.Op {
	h := t.history()
	for i := range slices.Backward(h.Ops) {
		if op := &h.Ops[i]; op.Completed.Time <= by && op.Process != history.NoProcess && h.Clients[op.Process].Name == client && wanted(h, op) {
			return op
		}
	}
	return nil
}

// deathOf returns nil for a client that lived to the end.
func (t *trial) deathOf(client string) *history.Op {
	return t.lastOp(client, t.world.Now(), func(_ *history.History, op *history.Op) bool { return op.Function == history.OpCrash })
}

// lastCommit finds the last commit of a group's offset that had been acknowledged by a time, or returns nil.
func (t *trial) lastCommit(group string, partition event.Partition, by time.Duration) *history.Op {
	h := t.history()
	concerns := func(mark history.Mark) bool {
		return h.Groups[mark.Group].Name == group && h.Partitions[mark.Partition] == partition
	}
	for i := range slices.Backward(h.Ops) {
		op := &h.Ops[i]
		if op.Function == history.OpCommitOffsets && op.Outcome == history.OK && op.Completed.Time <= by && slices.ContainsFunc(h.MarksOf(op), concerns) {
			return op
		}
	}
	return nil
}

// firstEntry finds the first event of some sort between two times.
func firstEntry[E event.Event](c *chronicle, from, to time.Duration, wanted func(E) bool) (event.Entry, bool) {
	for _, entry := range c.entries {
		if e, ok := entry.Event.(E); ok && from <= entry.Time && entry.Time <= to && wanted(e) {
			return entry, true
		}
	}
	return event.Entry{}, false
}

// addStrikesOn adds the first faults that, between two times, stopped a client or,
// if none did, could have cut it off from its group.
func (t *trial) addStrikesOn(s *story, client string, from, to time.Duration) {
	machine, _, _ := strings.Cut(client, "#")
	var direct, indirect story
	for _, strike := range t.nemesis.Strikes() {
		hit := slices.Contains(strike.Machines, machine)
		switch kind := strike.Fault.Kind; {
		case strike.Skipped != "" || strike.Time > to || strike.Until < from || kind == nemesis.ClockSkew:
		case hit && slices.Contains([]nemesis.Kind{nemesis.Crash, nemesis.Stop, nemesis.Pause, nemesis.Zombie}, kind):
			direct.add(strike.Time, tellStrike(strike))
		case hit || slices.ContainsFunc(t.scenario.Stage().Brokers, func(broker string) bool { return slices.Contains(strike.Machines, broker) }):
			indirect.add(strike.Time, tellStrike(strike))
		}
	}
	if len(direct) == 0 {
		direct = indirect
	}
	*s = append(*s, direct[:min(len(direct), strikesToldMax)]...)
}

// followedBy adds what came of a cause to its story.
func (b blame) followedBy(tell func(*story)) blame {
	cause := b.story
	b.story = func() []string {
		var s story
		tell(&s)
		return append(cause(), s.lines()...)
	}
	return b
}
