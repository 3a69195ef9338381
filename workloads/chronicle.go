package workloads

import (
	"cmp"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// chronicle keeps a run's rare events, for explaining anomalies, and counts its marks.
type chronicle struct {
	topics         []scenario.Topic
	entries        []event.Entry
	marks          map[Mark]int
	partitions     []event.PartitionChanged // the latest state of each
	positions      map[event.Partition]int  // in partitions
	userPartitions []event.Partition        // those of the scenario's topics, oldest first
	unfenced       int                      // how often a broker has been
	controller     int32                    // zero before the first is elected
	arrivals       map[sequencer]*[]arrival // by rising sequence
	changed        sim.Signal
	anomalies      []checker.Anomaly // once the run has been judged
	cuts           []transactionCut  // nil until a cause is sought among them
	oversights     []oversight       // likewise
	ensembleLeader int32             // zero before the first is elected
	copyTo         event.Sink        // takes every event; nil unless the run is being recorded
}

// sequencer is what numbers an idempotent producer's batches.
type sequencer struct {
	producerID               int64
	partition, producerEpoch int32
}

// arrival is a batch and the latest request that has brought it.
type arrival struct{ sequence, correlationID int32 }

func newChronicle(topics []scenario.Topic) *chronicle {
	return &chronicle{topics: topics, marks: map[Mark]int{}, positions: map[event.Partition]int{}, arrivals: map[sequencer]*[]arrival{}}
}

func (c *chronicle) observe(entry event.Entry) {
	if c.copyTo != nil {
		c.copyTo(entry)
	}
	switch e := entry.Event.(type) {
	case event.Appended, event.WatermarkAdvanced:
		return
	case event.Produced:
		c.noteProduced(e)
		return
	case event.ControllerElected:
		c.mark(MarkControllerFailover, c.controller != 0 && c.controller != entry.Node)
		c.controller = entry.Node
	case event.BrokerUnfenced:
		c.unfenced++
	case event.PartitionChanged:
		c.notePartition(e)
	case event.Truncated:
		c.mark(MarkTruncation, e.To < e.From)
	case event.MemberExpired:
		c.mark(MarkMemberExpelled, true)
	case event.CoordinatorLoaded:
		c.mark(MarkGroupsReloaded, e.Partition.Topic == event.OffsetsTopic)
	case event.LogOpened:
		c.mark(MarkTornTail, e.TornBytes > 0)
	case event.LogTrimmed:
		c.mark(MarkLogTrimmed, e.Reason != event.TrimmedByLeader)
	case event.LogRestarted:
		c.mark(MarkLogRestarted, true)
	case event.LogCompacted:
		c.mark(MarkCompaction, e.RecordsRemoved > 0)
		c.mark(MarkTombstoneRemoved, e.TombstonesRemoved > 0)
	case event.ZnodeWriteSent, event.ZnodeWriteAnswered:
		return
	default:
		c.noteZooKeeper(entry)
	}
	c.entries = append(c.entries, entry)
	c.changed.Notify()
}

func (c *chronicle) mark(mark Mark, reached bool) {
	if reached {
		c.marks[mark]++
	}
}

func (c *chronicle) notePartition(now event.PartitionChanged) {
	position, known := c.positions[now.Partition]
	if !known {
		c.positions[now.Partition] = len(c.partitions)
		c.partitions = append(c.partitions, now)
		if slices.ContainsFunc(c.topics, func(t scenario.Topic) bool { return t.Name == now.Partition.Topic }) {
			c.userPartitions = append(c.userPartitions, now.Partition)
		}
		return
	}
	before := c.partitions[position]
	c.partitions[position] = now
	c.mark(MarkLeaderChange, now.Leader != before.Leader && now.Leader != event.NoLeader)
	c.mark(MarkUnderMinISR, len(now.ISR) < int(now.MinISR) && len(before.ISR) >= int(before.MinISR))
	c.mark(MarkEligibleElection, now.Election == event.EligibleElection)
	c.mark(MarkUncleanElection, now.Election == event.UncleanElection)
	c.mark(MarkLastKnownElection, now.Election == event.LastKnownElection)
}

func (c *chronicle) noteProduced(e event.Produced) {
	c.mark(MarkDeduplicatedRetry, e.Duplicate)
	if e.ProducerID < 0 {
		return
	}
	key := sequencer{e.ProducerID, int32(c.positions[e.Partition]), int32(e.ProducerEpoch)}
	arrivals := c.arrivals[key]
	if arrivals == nil {
		arrivals = new([]arrival)
		c.arrivals[key] = arrivals
	}
	at, known := len(*arrivals), false
	if at > 0 && (*arrivals)[at-1].sequence >= e.Sequence {
		at, known = slices.BinarySearchFunc(*arrivals, e.Sequence, func(a arrival, sequence int32) int { return cmp.Compare(a.sequence, sequence) })
	}
	if !known {
		*arrivals = slices.Insert(*arrivals, at, arrival{sequence: e.Sequence})
	}
	latest := &(*arrivals)[at].correlationID
	c.mark(MarkRequestAfterRetry, e.CorrelationID < *latest)
	*latest = max(*latest, e.CorrelationID)
}

// stateAt is a partition as the controller had it at a time.
func (c *chronicle) stateAt(partition event.Partition, at time.Duration) event.PartitionChanged {
	for _, entry := range slices.Backward(c.entries) {
		if state, ok := entry.Event.(event.PartitionChanged); ok && state.Partition == partition && entry.Time <= at {
			return state
		}
	}
	return event.PartitionChanged{}
}

// underReplicated lists the partitions that lack a leader or a member of their ISR.
func (c *chronicle) underReplicated() []event.PartitionChanged {
	return slices.DeleteFunc(slices.Clone(c.partitions), func(p event.PartitionChanged) bool {
		return p.Leader != event.NoLeader && len(p.ISR) == len(p.Replicas)
	})
}
