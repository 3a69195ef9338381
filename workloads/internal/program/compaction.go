package program

import (
	"slices"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

const (
	// tombstonePercent is the share of the writes that delete their key.
	tombstonePercent = 25
	// retirementGap is the average time between two keys that are deleted for good.
	retirementGap = 500 * time.Millisecond
	// scanGap is a reader's average rest between two scans.
	scanGap = 250 * time.Millisecond
)

// compaction uses the first topic as a table. Producers put and delete keys, and
// consumers rebuild partitions from their start, again and again. If there are
// several, the first follows the changes instead.
type compaction struct {
	*queue
	table    string
	scanners []*Application
	scanned  map[client.Partition]time.Duration // when the latest finished scan began
}

func newCompaction(rig *Rig) *compaction {
	followers := min(len(rig.Consumers)/2, 1)
	c := &compaction{
		queue: newQueue(rig), table: rig.Scenario.Topics[0].Name,
		scanners: rig.Consumers[followers:], scanned: map[client.Partition]time.Duration{},
	}
	c.tail, c.feed.write = newTail(rig, rig.Consumers[:followers]), c.putOrDelete
	return c
}

func (c *compaction) Prepare(deadline time.Duration) error {
	c.retireKeys(deadline)
	for _, application := range c.scanners {
		application.launch(c.rebuild)
	}
	return c.queue.Prepare(deadline)
}

// Settle ends with a scan of each partition under its last leader.
func (c *compaction) Settle(deadline time.Duration) {
	c.queue.Settle(deadline)
	operator := c.rig.Operator.Process
	settled := operator.Now()
	c.rig.await(operator, deadline, func() bool {
		return len(c.scanners) == 0 || !slices.ContainsFunc(c.partitions(), func(p client.Partition) bool { return c.scanned[p] < settled })
	})
}

func (c *compaction) putOrDelete(w *writer, topic string) {
	record := w.payloads.next(topic, c.rig.Recorder.NextRecord())
	if topic == c.table && w.random.Percent(tombstonePercent) {
		record.Value = nil
	}
	w.sendRecord(record, nil)
}

// retireKeys gives the table a past, if there is time: keys that were put and then
// deleted for good, so long ago that their tombstones expire amid the faults. Those
// written amid the faults cannot, unless delete.retention.ms is shorter than an outage.
func (c *compaction) retireKeys(deadline time.Duration) {
	operator := c.rig.operatorInstance("operator")
	lead := declareCleanup(c.rig).topics[c.table].DeleteRetention - c.rig.Scenario.Workload.Duration/2
	if lead <= 0 || lead > (deadline-operator.process.Now())/2 {
		return
	}
	settings := c.rig.Scenario.Producer
	settings.TransactionalID = ""
	w, retired := newWriter(operator, settings), 0
	write := func(number int, tombstone bool) {
		record := w.payloads.next(c.table, c.rig.Recorder.NextRecord())
		if record.Key = []byte("retired-" + strconv.Itoa(number)); tombstone {
			record.Value = nil
		}
		w.sendRecord(record, nil)
	}
	if w.warmUp(c.table) != nil {
		return // the producers meet the same error, and report it
	}
	w.pace(retirementGap, w.process.Deadline(lead), func() {
		write(retired, true)
		retired++
		write(retired, false)
	})
	must(w.producer.Flush())
}

func (c *compaction) partitions() []client.Partition {
	return slices.DeleteFunc(slices.Clone(c.rig.Partitions()), func(p client.Partition) bool { return p.Topic != c.table })
}

// rebuild is the life of an instance that scans.
func (c *compaction) rebuild(i *instance) {
	settings := c.rig.Consumer
	settings.GroupID, settings.GroupInstanceID = "", ""
	settings.OffsetReset, settings.OffsetResetDuration = config.ResetEarliest, 0 // a table must not skip ahead
	r, random, partitions := newReader(i, settings), i.process.Rand(i.name), c.partitions()
	for turn := random.Int(len(partitions)); !i.stopping; turn++ {
		i.process.Sleep(random.Between(0, 2*scanGap))
		c.scan(r, partitions[turn%len(partitions)])
	}
}

// scan reads a partition from its start to what is then its end.
func (c *compaction) scan(r *reader, partition client.Partition) {
	recorder, began := c.rig.Recorder, r.process.Now()
	r.assign([]client.Partition{partition})
	must(r.consumer.SeekToBeginning())
	r.positions[r.idOf(partition)] = -1
	scan := recorder.Scan(r.id, r.idOf(partition))
	ends, err := r.consumer.HighWatermarks(partition)
	if err != nil {
		return
	}
	for end := (logEnd{partition, ends[0].Offset}); !r.reached(end); {
		if r.stopping {
			return
		}
		r.poll()
		r.process.Sleep(time.Duration(c.rig.Scenario.Workload.ScanPause))
	}
	recorder.ScanOK(scan, ends[0].Offset, ends[0].LeaderEpoch)
	c.scanned[partition] = max(c.scanned[partition], began)
	c.rig.announce()
}
