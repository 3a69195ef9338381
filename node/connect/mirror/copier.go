package mirror

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/sim"
)

// syncsInFlightMax bounds the offset syncs that await their acknowledgement.
const syncsInFlightMax = 10

// copier copies its share of the source's partitions, record for record. Its
// offsets are Connect's: it is in no consumer group.
type copier struct {
	*link
	consumer *client.Consumer
	lanes    []*lane

	syncProducer *client.Producer
	syncsOpen    int
	syncsChanged sim.Signal
}

// lane is one partition on its way.
type lane struct {
	partition client.Partition
	remote    string
	source    connect.Fields

	latest offsetSync // of the latest record written; its offsets are -1 before the first
	synced int64      // the downstream offset of the latest sync that was due, or -1
	due    *offsetSync
	behind bool // latest is newer than any sync
}

func offsetFields(offset int64) connect.Fields {
	return connect.Fields{{Name: "offset", Value: connect.Int(offset)}}
}

// Origin tells the partition and the offset on the source that a record of a MirrorSourceConnector stands for.
func Origin(source, offset connect.Fields) (client.Partition, int64) {
	index, _ := source.Get("partition").Int()
	upstream, stored := offset.Get("offset").Int()
	if !stored {
		upstream = -1
	}
	return client.Partition{Topic: source.Get("topic").String(), Index: int32(index)}, upstream
}

func newCopier(l *link, context *connect.SourceContext) (_ connect.SourceTask, err error) {
	c := &copier{link: l}
	var partitions []client.Partition
	var sources []connect.Fields
	for _, name := range context.Settings.Reader().List(assignedPartitions, "") {
		dash := strings.LastIndexByte(name, '-')
		index, err := strconv.ParseInt(name[dash+1:], 10, 32)
		if dash < 0 || err != nil {
			return nil, fmt.Errorf("%s holds %q, which is no partition", assignedPartitions, name)
		}
		partition := client.Partition{Topic: name[:dash], Index: int32(index)}
		source := connect.Fields{
			{Name: "cluster", Value: connect.String(l.Source)}, {Name: "partition", Value: connect.Int(index)}, {Name: "topic", Value: connect.String(partition.Topic)},
		}
		partitions, sources = append(partitions, partition), append(sources, source)
		c.lanes = append(c.lanes, &lane{partition: partition, remote: l.Remote(partition.Topic), source: source, latest: offsetSync{partition, -1, -1}, synced: -1})
	}
	offsets, err := context.Offsets(sources...)
	if err != nil {
		return nil, err
	}
	if err := c.open(partitions); err != nil {
		return nil, err
	}
	for i, offset := range offsets {
		if _, copied := Origin(nil, offset); copied >= 0 {
			_ = c.consumer.Seek(partitions[i], copied+1) // it is assigned
		}
	}
	context.Host.Process.Go(c.sendSyncs)
	return c, nil
}

func (c *copier) open(partitions []client.Partition) (err error) {
	if c.consumer, err = client.NewConsumer(c.source.host, c.source.consumer); err != nil {
		return err
	}
	c.hangUps = append(c.hangUps, c.consumer.Close, c.syncsChanged.Notify)
	if c.syncProducer, err = client.NewProducer(c.syncsSide().host, c.Flow.syncProducer); err != nil {
		return err
	}
	c.hangUps = append(c.hangUps, func() { _ = c.syncProducer.Close(time.Second) }) // a lost sync only makes a translation coarser
	return c.consumer.Assign(partitions...)
}

func (c *copier) laneOf(partition client.Partition) *lane {
	return c.lanes[slices.IndexFunc(c.lanes, func(l *lane) bool { return l.partition == partition })]
}

// Poll goes on after any error of the consumer, as Kafka's task does.
func (c *copier) Poll() ([]connect.SourceRecord, error) {
	polled, err := c.consumer.Poll(c.pollTimeout)
	if err != nil {
		c.context.Sleep(c.source.consumer.RetryBackoffMax)
		return nil, errors.Join(connect.ErrRetriable, err)
	}
	records := make([]connect.SourceRecord, len(polled))
	for i, record := range polled {
		l := c.laneOf(record.Partition)
		records[i] = connect.SourceRecord{
			Source: l.source, Offset: offsetFields(record.Offset), Topic: l.remote, Partition: &l.partition.Index,
			Timestamp: max(record.Timestamp, 0), Key: connect.Bytes(record.Key), Value: connect.Bytes(record.Value), Headers: record.Headers,
		}
	}
	return records, nil
}

// Written makes a sync due for a lane's first record, after a gap or a step back, and every offset.lag.max records.
func (c *copier) Written(record connect.SourceRecord, receipt client.Receipt) {
	if receipt.Offset < 0 {
		return
	}
	partition, upstream := Origin(record.Source, record.Offset)
	l := c.laneOf(partition)
	previous := l.latest
	l.latest, l.behind = offsetSync{partition, upstream, receipt.Offset}, true
	if l.synced < 0 || receipt.Offset-l.synced > c.lagMax || upstream != previous.upstream+1 || receipt.Offset < previous.downstream {
		l.synced = receipt.Offset
		c.makeDue(l)
	}
}

// Committed syncs the latest record of each lane, so that a quiet one is not left behind.
func (c *copier) Committed() {
	for _, l := range c.lanes {
		if l.behind {
			c.makeDue(l)
		}
	}
}

func (c *copier) makeDue(l *lane) {
	l.due, l.behind = new(l.latest), false
	c.syncsChanged.Notify()
}

// sendSyncs takes the lanes in turn. A sync that has to wait gives way to a newer one.
func (c *copier) sendSyncs() {
	process := c.context.Host.Process
	done := func(client.Receipt, error) {
		c.syncsOpen--
		c.syncsChanged.Notify()
	}
	for !c.stopped {
		for _, l := range c.lanes {
			if l.due != nil && process.Await(&c.syncsChanged, sim.Never, func() bool { return c.syncsOpen < syncsInFlightMax }) {
				key, value := l.due.encode()
				l.due, c.syncsOpen = nil, c.syncsOpen+1
				if c.syncProducer.Send(client.Record{Topic: c.OffsetSyncs.Name, Partition: new(int32(0)), Key: key, Value: value}, done) != nil {
					c.syncsOpen--
				}
			}
		}
		process.Await(&c.syncsChanged, sim.Never, func() bool {
			return c.stopped || slices.ContainsFunc(c.lanes, func(l *lane) bool { return l.due != nil })
		})
	}
}
