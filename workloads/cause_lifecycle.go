package workloads

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
)

const (
	adviseRetentionTime = "topic.retention.ms=604800000"
	adviseRetentionSize = "topic.retention.bytes=-1"
	adviseOneInFlight   = "producer.max.in.flight.requests.per.connection=1"
)

// blameLifecycle explains the anomalies that retention and compaction can cause, or returns blameBug.
func (t *trial) blameLifecycle(a checker.Anomaly) blame {
	switch a.Kind {
	case checker.MissedTombstone, checker.ResurrectedKey:
		return t.blameTombstone(a)
	case checker.Duplicate:
		return t.blameForgottenBatch(a)
	default:
		return blameBug()
	}
}

// blameForgottenBatch explains a retry that idempotence did not catch, because its
// first copy was cleaned away before the new leader had copied it.
func (t *trial) blameForgottenBatch(a checker.Anomaly) blame {
	first, foundFirst := t.fateOf(a.Witness[0])
	again, foundAgain := t.fateOf(a.Witness[len(a.Witness)-1])
	if !foundFirst || !foundAgain || first.Request.ProducerID < 0 {
		return blameBug()
	}
	b, removal := t.blameTrim(a.Partition, first, again)
	if b.cause == CauseBug {
		b, removal = t.blameCompaction(a.Partition, first, again)
	}
	b.story = func() []string {
		s := slices.Clone(removal)
		s.add(first.AppendedAt, tellAppend(a.Partition, first))
		s.add(again.AppendedAt, fmt.Sprintf("a retry reached %s, now the leader, which had never seen the batch, and appended it at offset %d", nodeName(again.Leader), again.Offset))
		t.addStrikesOn(&s, first.Request.Client, first.AppendedAt, again.AppendedAt)
		return s.lines()
	}
	return b
}

// blameTrim looks for the new leader's jump, as a follower, over the deleted first copy.
func (t *trial) blameTrim(partition event.Partition, first, again checker.Fate) (blame, story) {
	b, s := blameBug(), story(nil)
	for _, entry := range t.entriesBetween(first.AppendedAt, again.AppendedAt) {
		switch e := entry.Event.(type) {
		case event.LogTrimmed:
			if e.Partition == partition && e.StartOffset > first.Offset && s == nil {
				b = blameReason(e.Reason)
				s.add(entry.Time, fmt.Sprintf("%s deleted all below offset %d (%s)", nodeName(entry.Node), e.StartOffset, e.Reason))
			}
		case event.LogRestarted:
			if e.Partition == partition && e.Offset > first.Offset && entry.Node == again.Leader && s != nil {
				s.add(entry.Time, fmt.Sprintf("%s had fallen behind that, and began its log afresh at offset %d, knowing no producer", nodeName(entry.Node), e.Offset))
				return b, s
			}
		}
	}
	return blameBug(), nil
}

func blameReason(reason event.TrimReason) blame {
	switch reason {
	case event.TrimmedByTime:
		return blame{cause: CauseSettings, advice: []string{adviseRetentionTime}}
	case event.TrimmedBySize:
		return blame{cause: CauseSettings, advice: []string{adviseRetentionSize}}
	case event.TrimmedOnRequest:
		return blame{cause: CauseApplication}
	default:
		return blameBug()
	}
}

// blameCompaction looks for the new leader's absence when the first copy may have
// been compacted away. It then knows only the producer's last batch, and refuses
// the retry of an earlier one, which the producer sends again in a new epoch.
func (t *trial) blameCompaction(partition event.Partition, first, again checker.Fate) (blame, story) {
	if again.Request.ProducerEpoch == first.Request.ProducerEpoch || t.scenario.Producer.InFlightMax == 1 {
		return blameBug(), nil
	}
	var s story
	holds := slices.Contains(first.ISR, again.Leader)
	for _, entry := range t.entriesBetween(first.CommittedAt, again.AppendedAt) {
		switch e := entry.Event.(type) {
		case event.PartitionChanged:
			holds = holds || e.Partition == partition && slices.Contains(e.ISR, again.Leader)
		case event.LogOpened:
			holds = holds && (e.Partition != partition || entry.Node != again.Leader || e.EndOffset > first.OffsetLast)
		case event.LogCompacted:
			if e.Partition == partition && e.EndOffset > first.OffsetLast && e.RecordsRemoved > 0 && s == nil {
				s.add(entry.Time, "the cleaner of "+nodeName(entry.Node)+" passed it, which removes a batch whose keys have newer values, unless it is its producer's last")
			}
		}
		if s != nil && !holds {
			s.add(entry.Time, nodeName(again.Leader)+" was behind, and later caught up from the compacted log")
			return blame{cause: CauseSettings, advice: []string{adviseOneInFlight}}, s
		}
	}
	return blameBug(), nil
}

func (t *trial) entriesBetween(from, to time.Duration) []event.Entry {
	entries := t.chronicle.entries
	rank := func(at time.Duration) int {
		return sort.Search(len(entries), func(i int) bool { return entries[i].Time >= at })
	}
	return entries[rank(from):rank(max(from, to+1))]
}
