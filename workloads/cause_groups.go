package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	adviseCommitAfter        = "workload.commit=after"
	adviseIdempotentConsumer = "workload.idempotent=true"
	adviseEarliest           = "consumer.auto.offset.reset=earliest"
	adviseOffsetsReplicas    = "broker.offsets.topic.replication.factor=3"
)

// blameGroups explains the anomalies that only groups can show, or returns blameBug.
func (t *trial) blameGroups(a checker.Anomaly) blame {
	switch a.Kind {
	case checker.NeverProcessed:
		return t.blameOmission(a)
	case checker.Stuck:
		return t.blameStaticReturn(a)
	case checker.ProcessedTwice:
		return t.blameRepeat(a)
	case checker.CommittedOffsetLost, checker.CommittedOffsetRegression:
		since := a.Witness[1].Invoked
		if a.Witness[1].Function == history.OpFetchOffsets { // the commit that it saw may be of any age
			since = 0
		}
		return t.blameOffsetsLog(a.Group, since, a.Time)
	case checker.NonlinearizableOffset, checker.TwoOwners: // generations are in that log too
		return t.blameOffsetsLog(a.Group, 0, a.Time)
	default:
		return blameBug()
	}
}

// blameOmission explains what took a group past records that nobody processed.
func (t *trial) blameOmission(a checker.Anomaly) blame {
	passing, b := a.Witness[len(a.Witness)-1], blameBug()
	switch passing.Function {
	case history.OpCommitOffsets:
		b = t.blameEarlyCommit(a, passing)
	case history.OpSeek:
		b = t.blameFreshStart(a, passing)
	}
	if b.cause == CauseBug { // the group had passed other records at those offsets
		b = t.blameLoss(a.Partition, a.Offset, t.world.Now())
	}
	return b
}

// blameEarlyCommit explains a member that committed records which it held, and died before it got to them.
func (t *trial) blameEarlyCommit(a checker.Anomaly, commit checker.Evidence) blame {
	w := t.scenario.Workload
	byDesign := w.Commit == scenario.CommitBefore || w.Commit == scenario.CommitAuto && w.Workers
	poll := t.lastOp(commit.Process, commit.Invoked, func(h *history.History, op *history.Op) bool {
		return slices.ContainsFunc(h.ReadsOf(op), func(read history.Read) bool {
			return read.Offset == a.Offset && h.Partitions[read.Partition] == a.Partition
		})
	})
	death := t.deathOf(commit.Process)
	if w.Program != scenario.Group || !byDesign || poll == nil || death == nil {
		return blameBug()
	}
	return blame{cause: CauseApplication, advice: []string{adviseCommitAfter}, story: func() []string {
		var s story
		s.add(poll.Completed.Time, fmt.Sprintf("%s polled offset %d of %v", commit.Process, a.Offset, a.Partition))
		s.add(commit.Invoked, fmt.Sprintf("it committed offset %d, before it had processed the record", commit.Offset))
		if commit.Outcome == history.Info {
			s[1].text += ", and never learned the outcome"
		}
		t.addStrikesOn(&s, commit.Process, commit.Invoked, death.Completed.Time)
		s.add(death.Completed.Time, commit.Process+" ended with the work undone, and the next owner began after it")
		return s.lines()
	}}
}

// blameFreshStart explains a member that found no committed offset, and began where auto.offset.reset says.
func (t *trial) blameFreshStart(a checker.Anomaly, start checker.Evidence) blame {
	fetch := t.lastOp(start.Process, start.Completed, func(h *history.History, op *history.Op) bool {
		return op.Function == history.OpFetchOffsets && h.Partitions[h.Mark(op).Partition] == a.Partition
	})
	if fetch == nil || t.history().Mark(fetch).Offset != history.NoOffset || t.scenario.Consumer.OffsetReset == config.ResetEarliest {
		return blameBug()
	}
	tellStart := func(s *story) {
		s.add(start.Completed, fmt.Sprintf("%s found no committed offset for %v, and auto.offset.reset put it at offset %d, past the record at %d",
			start.Process, a.Partition, start.Offset, a.Offset))
	}
	if commit := t.lastCommit(a.Group, a.Partition, fetch.Invoked.Time); commit != nil {
		return t.blameForgotten(a, commit.Invoked.Time, start.Completed).followedBy(tellStart)
	}
	return blame{cause: CauseSettings, advice: []string{adviseEarliest}, story: func() []string {
		var s story
		if created, ok := firstEntry(t.chronicle, 0, start.Completed, func(e event.PartitionChanged) bool { return e.Partition == a.Partition }); ok {
			s.add(created.Time, fmt.Sprintf("the partition %v was created", a.Partition))
		}
		if fate, ok := t.fateOf(a.Witness[0]); ok {
			s.add(fate.AppendedAt, tellAppend(a.Partition, fate))
		}
		tellStart(&s)
		return s.lines()
	}}
}

// blameRepeat explains why a member was given a record that had been processed, or was about to be.
func (t *trial) blameRepeat(a checker.Anomaly) blame {
	repeat, first, fetch := a.Witness[0], a.Witness[1], a.Witness[len(a.Witness)-1]
	switch {
	case repeat.Function != history.OpProcessed:
		return t.blameCopies(t.history().Content(repeat.Record).Input)
	case repeat.Offset != first.Offset:
		return t.blameCopies(repeat.Record)
	case fetch.Function != history.OpFetchOffsets || fetch.Offset > repeat.Offset:
		return blameBug()
	case repeat.Process == first.Process && fetch.Completed < first.Completed: // within one assignment
		return blameBug()
	}
	tellRepeat := func(s *story) {
		s.add(first.Completed, fmt.Sprintf("%s processed offset %d of %v", first.Process, first.Offset, a.Partition))
		s.add(fetch.Completed, fmt.Sprintf("%s took over the partition, with the group's offset at %s", fetch.Process, tellOffset(fetch.Offset)))
		s.add(repeat.Completed, repeat.Process+" processed the record again")
	}
	commit, committed := a.Witness[2], a.Witness[2].Function == history.OpCommitOffsets && a.Witness[2].Completed <= fetch.Invoked
	if committed {
		if b := t.blameForgotten(a, commit.Invoked, fetch.Completed); b.cause != CauseBug {
			return b.followedBy(tellRepeat)
		}
	}
	// Whether a fetch may miss a commit is judged, and blamed, by itself.
	if t.scenario.Workload.Commit == scenario.CommitBefore || t.scenario.Workload.Idempotent {
		return blameBug()
	}
	return blame{cause: CauseApplication, advice: []string{adviseIdempotentConsumer}, story: func() []string {
		var s story
		tellRepeat(&s)
		if committed {
			s.add(commit.Completed, fmt.Sprintf("offset %d was committed, but a delayed commit or a deposed coordinator later showed an older one", commit.Offset))
		}
		t.tellHandover(&s, a.Group, first, repeat, fetch)
		return s.lines()
	}}
}

// blameCopies explains why the log has a record twice, if it does.
func (t *trial) blameCopies(record history.RecordID) blame {
	h := t.history()
	for _, a := range t.chronicle.anomalies {
		if a.Kind == checker.Duplicate && h.Identity(a.Witness[0].Record) == h.Identity(record) {
			return t.blame(a)
		}
	}
	return blameBug()
}

// tellHandover says how the earlier owner lost a partition before it had committed.
func (t *trial) tellHandover(s *story, group string, first, repeat, fetch checker.Evidence) {
	former, from, to := first.Process, first.Completed, fetch.Completed
	if fetch.Completed < first.Completed { // the repeat is the earlier owner's, who did not know
		former, from, to = repeat.Process, fetch.Completed, first.Completed
	}
	t.addStrikesOn(s, former, from, to)
	if expiry, ok := firstEntry(t.chronicle, from, to, func(e event.MemberExpired) bool { return e.Group == group && e.Client == former }); ok {
		s.add(expiry.Time, "the coordinator expelled "+former+", whose latest work was not committed")
	}
}

// blameForgotten explains how a partition's committed offset went missing between two times.
func (t *trial) blameForgotten(a checker.Anomaly, from, to time.Duration) blame {
	expiry, expired := firstEntry(t.chronicle, from, to, func(e event.OffsetsExpired) bool {
		return e.Group == a.Group && slices.Contains(e.Partitions, a.Partition)
	})
	if !expired {
		return t.blameOffsetsLog(a.Group, from, to)
	}
	retention := t.scenario.Broker.Groups.Retention
	var emptied time.Duration // zero while it has members
	for _, entry := range t.chronicle.entries {
		if e, ok := entry.Event.(event.GroupRebalanced); ok && e.Group == a.Group && entry.Time <= expiry.Time {
			if emptied = 0; e.Members == 0 {
				emptied = entry.Time
			}
		}
	}
	// Expiry is due no sooner than the retention after a commit, by the brokers' clocks.
	if expiry.Time-from+t.clockErrors(expiry.Time) < retention {
		return blameBug()
	}
	longer := max(2*retention, config.DefaultBroker().Groups.Retention)
	return blame{cause: CauseSettings, advice: []string{fmt.Sprintf("broker.offsets.retention.minutes=%d", longer/time.Minute)}, story: func() []string {
		var s story
		if emptied > 0 {
			s.add(emptied, "the group "+a.Group+" lost its last member")
		}
		s.add(expiry.Time, fmt.Sprintf("%s deleted the group's offsets, which had outlived the retention of %v", nodeName(expiry.Node), retention))
		return s.lines()
	}}
}

// clockErrors bounds how far two clocks can have been apart until a time.
func (t *trial) clockErrors(before time.Duration) (sum time.Duration) {
	for _, strike := range t.nemesis.Strikes() {
		if f := strike.Fault; strike.Time <= before && strike.Skipped == "" {
			sum += 2 * (time.Duration(f.Skew).Abs() + time.Duration((strike.Until-strike.Time).Milliseconds()*f.DriftPPM).Abs())
		}
	}
	return sum
}

// blameOffsetsLog explains a cut, between two times, of the log that holds a group's offsets and members.
func (t *trial) blameOffsetsLog(group string, from, to time.Duration) blame {
	formed, ok := firstEntry(t.chronicle, 0, to, func(e event.GroupRebalanced) bool { return e.Group == group })
	if !ok {
		return blameBug()
	}
	partition := formed.Event.(event.GroupRebalanced).Partition
	if !slices.ContainsFunc(t.replication.Losses(), func(loss checker.Loss) bool {
		return loss.Partition == partition && from <= loss.Time && loss.By.Time <= to
	}) {
		return blameBug()
	}
	b := t.blameLoss(partition, 0, to)
	b.advice = adviceForInternal(event.OffsetsTopic, b.advice)
	return b
}

func tellOffset(offset int64) string {
	if offset == history.NoOffset {
		return "nothing"
	}
	return fmt.Sprint(offset)
}
