package workloads

import (
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// adviseTombstoneRetention is Kafka's default, which no run outlasts.
const adviseTombstoneRetention = "topic.delete.retention.ms=86400000"

// blameTombstone explains a value that a reader saw without its tombstone. That is
// legal only if the tombstone had had its time, and the value could still be read.
func (t *trial) blameTombstone(a checker.Anomaly) blame {
	value, tombstone, pass := a.Witness[0], a.Witness[1], a.Witness[2]
	life := t.lifeOf(tombstone, pass)
	overtaken := pass.Function == history.OpScan && life.valueAtStart
	var tell func() []string
	switch {
	case life.expired == nil:
		return blameBug()
	case life.missed != nil && (!overtaken || pass.Completed-pass.Invoked < life.retention):
		tell = func() []string { return t.tellResurrection(value, tombstone, life) }
	case overtaken:
		tell = func() []string { return t.tellSlowScan(value, tombstone, pass, life) }
	default:
		return blameBug()
	}
	return blame{cause: CauseSettings, advice: []string{adviseTombstoneRetention}, story: tell}
}

// tombstoneLife is what the cleaners did about one tombstone, up to the end of a pass over its log.
type tombstoneLife struct {
	retention time.Duration // delete.retention.ms

	met     *cleaning // the round beyond it that came first by the brokers' clocks, and so started its time
	expired *cleaning // the first that removed tombstones when that time was over
	missed  *cleaning // the first such round while the replica laggard had not compacted that far
	laggard int32

	valueAtStart bool // as the pass began, some replica could still hold the value that it deletes
}

type cleaning struct {
	event.LogCompacted
	node int32
	time time.Duration
}

func (t *trial) lifeOf(tombstone, pass checker.Evidence) tombstoneLife {
	partition, offset := tombstone.Partition, tombstone.Offset
	life := tombstoneLife{retention: t.deleteRetention(partition.Topic), valueAtStart: true}
	var replicas []int32
	cleaned := map[int32]bool{} // the nodes whose logs are compacted beyond the tombstone
	behind := func() int { return slices.IndexFunc(replicas, func(id int32) bool { return !cleaned[id] }) }
	for _, entry := range t.chronicle.entries {
		if entry.Time > pass.Completed {
			break
		}
		switch e := entry.Event.(type) {
		case event.PartitionChanged:
			if e.Partition == partition {
				replicas = e.Replicas
			}
		case event.LogOpened:
			if e.Partition == partition && e.EndOffset <= offset {
				cleaned[entry.Node] = false
			}
		case event.LogCompacted:
			if e.Partition != partition || e.EndOffset <= offset {
				continue
			}
			cleaned[entry.Node] = true
			round := &cleaning{e, entry.Node, entry.Time}
			if !life.mayRemove(round) || life.missed != nil {
				break
			}
			if i := behind(); i >= 0 {
				life.missed, life.laggard = round, replicas[i]
			}
		default:
			continue
		}
		if entry.Time <= pass.Invoked {
			life.valueAtStart = behind() >= 0
		}
	}
	return life
}

// mayRemove takes note of a round beyond the tombstone, and reports whether that may have removed it by right.
func (l *tombstoneLife) mayRemove(round *cleaning) bool {
	if l.met == nil || round.WallMillis < l.met.WallMillis {
		l.met = round
		return false
	}
	due := round.TombstonesRemoved > 0 && round.WallMillis-l.met.WallMillis >= l.retention.Milliseconds()
	if due && l.expired == nil {
		l.expired = round
	}
	return due
}

func (t *trial) deleteRetention(name string) time.Duration {
	topics := t.scenario.Topics
	topic := topics[slices.IndexFunc(topics, func(topic scenario.Topic) bool { return topic.Name == name })]
	settings, _ := t.scenario.Broker.Topic.With(topic.Settings) // they have been resolved
	return settings.DeleteRetention
}

// tellSlowScan says how the cleaner overtook a reader.
func (t *trial) tellSlowScan(value, tombstone, scan checker.Evidence, life tombstoneLife) []string {
	s := life.tell(tombstone, life.expired)
	s.add(scan.Invoked, fmt.Sprintf("%s began to rebuild its table from the start of %v", scan.Process, scan.Partition))
	s.add(value.Completed, tellValue(value))
	s.add(scan.Completed, fmt.Sprintf("%s finished its scan after %v without meeting the tombstone, so its table keeps the deleted key",
		scan.Process, (scan.Completed-scan.Invoked).Round(time.Millisecond)))
	t.addStrikes(&s, scan.Invoked, scan.Completed, nil)
	return s.lines()
}

// tellResurrection says how a tombstone expired while a replica still held the value.
func (t *trial) tellResurrection(value, tombstone checker.Evidence, life tombstoneLife) []string {
	s := life.tell(tombstone, life.missed)
	s.add(life.missed.time, nodeName(life.laggard)+", another replica, had yet to copy or to compact that far, so it could keep the value")
	s.add(value.Completed, tellValue(value)+", and no tombstone after it")
	t.addStrikes(&s, life.met.time, life.missed.time, []int32{life.laggard})
	return s.lines()
}

func (l *tombstoneLife) tell(tombstone checker.Evidence, removal *cleaning) (s story) {
	s.add(tombstone.Invoked, fmt.Sprintf("%s deleted a key, with a tombstone that went to offset %d of %v", tombstone.Process, tombstone.Offset, tombstone.Partition))
	s.add(l.met.time, fmt.Sprintf("the cleaner of %s passed the tombstone, and gave it %v to live (delete.retention.ms)", nodeName(l.met.node), l.retention))
	s.add(removal.time, fmt.Sprintf("that time was over, and the cleaner of %s removed expired tombstones", nodeName(removal.node)))
	return s
}

func tellValue(value checker.Evidence) string {
	return fmt.Sprintf("%s read the key's older value at offset %d", value.Process, value.Offset)
}
