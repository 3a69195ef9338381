package checker

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/ledger"
)

// effect is one processing of a record.
type effect struct {
	history.Effect               // for an output, Op is its send
	output         *ledger.Entry // nil for an effect in the outside world
	doubtful       bool          // the output was cleaned away before anyone saw whether it had committed
}

// checkProcessing asks whether a group processed each record as often as it promises.
func (g *group) checkProcessing() {
	if g.Promise == 0 {
		return
	}
	effects, complete := g.effects()
	firsts := make([]*effect, len(g.History.Sends)+1) // by RecordID
	var acknowledged [][]placed
	for i := range effects {
		e := &effects[i]
		if firsts[e.Record] == nil || firsts[e.Record].doubtful {
			firsts[e.Record] = e
		} else if g.Promise&history.AtMostOnce != 0 && !e.doubtful {
			if acknowledged == nil {
				acknowledged = g.acknowledgedAdvances()
			}
			g.reportRepeat(e, firsts[e.Record], acknowledged)
		}
	}
	if !complete {
		g.giveUp(fmt.Sprintf("the final read may lack outputs of group %s", g.Name))
	} else if g.Promise&history.AtLeastOnce != 0 {
		g.checkAllProcessed(firsts)
	}
}

// effects lists the group's in the order of the history. They are complete unless
// an output may lie where the final read did not get.
func (g *group) effects() (effects []effect, complete bool) {
	h := g.History
	for _, e := range h.Effects {
		if g.has(h.Ops[e.Op].Process) && h.Send(e.Record) != nil {
			effects = append(effects, effect{Effect: e})
		}
	}
	complete = true
	for i := range g.Entries {
		output := &g.Entries[i]
		content := h.Content(output.Record)
		if h.Send(content.Input) == nil || content.Group != g.id {
			continue
		}
		state := g.State(output.Record)
		if !output.Final && (state == ledger.Aborted || !g.cleanedAway(output)) {
			complete = complete && (output.Absent || output.Dispensable || state == ledger.Aborted)
			continue
		}
		e := history.Effect{Record: h.Identity(content.Input), Op: h.Send(output.Record).Op, Partition: history.NoPartition}
		if input := g.First(content.Input); input != ledger.None {
			e.Partition, e.Offset = g.Entries[input].Partition, g.Entries[input].Offset
		}
		effects = append(effects, effect{e, output, state == ledger.Unknown})
	}
	slices.SortStableFunc(effects, func(a, b effect) int { return cmp.Compare(a.Op, b.Op) })
	return effects, complete
}

// acknowledgedAdvances lists for each partition the certain commits that each went further than any before.
func (g *group) acknowledgedAdvances() [][]placed {
	advances := make([][]placed, len(g.tracks))
	for partition := range g.tracks {
		var certain track
		for _, commit := range g.tracks[partition].commits {
			if g.storedBy(&g.History.Ops[commit.op]) != history.Never {
				certain.advance(commit)
			}
		}
		advances[partition] = certain.advances
	}
	return advances
}

// firstPast finds the first of some advances that went beyond an offset.
func firstPast(advances []placed, offset int64) (placed, bool) {
	i := sort.Search(len(advances), func(i int) bool { return advances[i].Offset > offset })
	if i == len(advances) {
		return placed{}, false
	}
	return advances[i], true
}

func (g *group) reportRepeat(repeat, first *effect, acknowledged [][]placed) {
	h := g.History
	anomaly := about(ProcessedTwice, g.showEffect(repeat), g.showEffect(first))
	if op := &h.Ops[repeat.Op]; repeat.Partition != history.NoPartition {
		anomaly.Partition, anomaly.Offset, anomaly.OffsetLast = g.partition(repeat.Partition), repeat.Offset, repeat.Offset
		commit, found := firstPast(acknowledged[repeat.Partition], repeat.Offset)
		if found && g.storedBy(&h.Ops[commit.op]) < op.Invoked.Order {
			anomaly.Witness = append(anomaly.Witness, g.show(commit))
		}
		fetches := g.tracks[repeat.Partition].fetches
		before := sort.Search(len(fetches), func(i int) bool { return fetches[i].op > repeat.Op })
		for _, fetch := range slices.Backward(fetches[:before]) {
			// The process of an output is a producer, so there any member will do.
			if member := h.Ops[fetch.op].Process; member == op.Process || repeat.output != nil && g.has(member) {
				anomaly.Witness = append(anomaly.Witness, g.show(fetch))
				break
			}
		}
	}
	g.accuse(anomaly)
}

func (g *group) showEffect(e *effect) Evidence {
	if e.output != nil {
		return g.sentTo(e.output)
	}
	return g.evidence(e.Op, e.Record, e.Partition, e.Offset)
}

// checkAllProcessed reports each run of records that were missed in the same way.
func (g *group) checkAllProcessed(firsts []*effect) {
	h := g.History
	polls := g.lastPolls()
	for partition := range g.Logs {
		if !slices.Contains(g.Topics, h.Partitions[partition].Topic) {
			continue
		}
		t, running, polled := &g.tracks[partition], false, false
		for _, index := range g.Logs[partition].Trusted {
			entry := &g.Entries[index]
			if !entry.Final || entry.Record == history.NoRecord || entry.Dispensable || g.State(entry.Record) != ledger.Committed {
				continue
			}
			if firsts[h.Identity(entry.Record)] != nil {
				running = false
				continue
			}
			passing, passed := firstPast(t.advances, entry.Offset)
			if t.stuck && !passed {
				break
			}
			if !passed && g.cameTooLate(t, entry) {
				continue
			}
			if running && polled == (polls[index] != none) {
				run := &g.result.Anomalies[len(g.result.Anomalies)-1]
				run.Count, run.OffsetLast = run.Count+1, entry.Offset
				continue
			}
			witness := []Evidence{g.seen(entry)}
			if running, polled = true, polls[index] != none; polled {
				witness = append(witness, g.read(polls[index], entry))
			}
			if passed {
				witness = append(witness, g.show(passing))
			}
			g.accuse(about(NeverProcessed, witness...))
		}
	}
}

// cameTooLate reports whether a record that nobody was promised lies beyond the end that the group
// was given time to reach. The request of a dead producer can land at any time.
func (g *group) cameTooLate(t *track, entry *ledger.Entry) bool {
	return len(t.expectations) > 0 && entry.Offset >= t.expectations[len(t.expectations)-1].Offset && g.SendOp(entry.Record).Outcome == history.Info
}

// lastPolls gives for each entry the last poll in which a member read it, or none.
func (g *group) lastPolls() []int32 {
	polls := slices.Repeat([]int32{none}, len(g.Entries))
	for i := range g.History.Ops {
		if op := &g.History.Ops[i]; op.Function == history.OpPoll && g.has(op.Process) {
			for _, index := range g.OfRead[op.Reads.From:op.Reads.To] {
				polls[index] = int32(i)
			}
		}
	}
	return polls
}
