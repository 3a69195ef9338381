package checker_test

import (
	"time"

	"github.com/kafsim/kafsim/node/event"
)

// cluster writes the events of one partition on brokers 1, 2 and 3 by hand.
// Every event is a millisecond after the last, unless the clock is frozen.
type cluster struct {
	sink   event.Sink
	now    time.Duration
	frozen bool
	state  event.PartitionChanged
	logs   [4][]event.Appended // by broker; a batch is one record
	epochs [4]int32            // what each broker believes
	writes uint32
}

type brokers = []int32

// newCluster starts with broker 1 leading epoch 0 and a full ISR.
func newCluster(sink event.Sink) *cluster {
	c := &cluster{sink: sink}
	c.create()
	return c
}

func (c *cluster) create() {
	c.state = event.PartitionChanged{Partition: orders, LeaderEpoch: -1, PartitionEpoch: -1, MinISR: 2}
	c.logs, c.epochs = [4][]event.Appended{}, [4]int32{}
	c.elect(1, event.CleanElection, 1, 2, 3)
	for broker := int32(1); broker <= 3; broker++ {
		c.open(broker, 0)
	}
	c.lead(1)
}

func (c *cluster) emit(node int32, e event.Event) {
	if !c.frozen {
		c.now += time.Millisecond
	}
	c.sink(event.Entry{Time: c.now, Node: node, Event: e})
}

func (c *cluster) change(election event.Election, isr, elr brokers) {
	c.state.PartitionEpoch++
	c.state.Election, c.state.ISR, c.state.ELR = election, isr, elr
	c.emit(0, c.state)
}

func (c *cluster) setISR(isr ...int32) { c.change(event.NoElection, isr, nil) }

func (c *cluster) elect(leader int32, election event.Election, isr ...int32) {
	c.state.Leader = leader
	c.state.LeaderEpoch++
	c.change(election, isr, nil)
}

func (c *cluster) end(broker int32) int64 { return int64(len(c.logs[broker])) }

func (c *cluster) lead(broker int32) {
	c.epochs[broker] = c.state.LeaderEpoch
	c.emit(broker, event.BecameLeader{Partition: orders, Epoch: c.epochs[broker], EndOffset: c.end(broker)})
}

func (c *cluster) add(broker int32, batch event.Appended) {
	c.logs[broker] = append(c.logs[broker], batch)
	c.emit(broker, batch)
}

func (c *cluster) produce(leader int32) {
	c.writes++
	offset := c.end(leader)
	c.add(leader, event.Appended{
		Partition: orders, BaseOffset: offset, LastOffset: offset, Epoch: c.epochs[leader], CRC: c.writes, AsLeader: true,
	})
	c.emit(leader, event.Produced{
		Partition: orders, Client: "alice", CorrelationID: int32(c.writes), Acks: -1, ProducerID: -1, Records: 1, Offset: offset,
	})
}

// fetch copies what lies beyond the follower's end, whether or not their logs agree.
func (c *cluster) fetch(follower, leader int32) {
	c.epochs[follower] = c.epochs[leader]
	for _, batch := range c.logs[leader][c.end(follower):] {
		batch.AsLeader = false
		c.add(follower, batch)
	}
}

func (c *cluster) watermark(broker int32, asLeader bool) {
	c.emit(broker, event.WatermarkAdvanced{Partition: orders, Offset: c.end(broker), Epoch: c.epochs[broker], AsLeader: asLeader})
}

func (c *cluster) commit(leader int32) { c.watermark(leader, true) }

// replicate writes a record, copies it to the followers and commits it.
func (c *cluster) replicate(leader int32, followers ...int32) {
	c.produce(leader)
	for _, follower := range followers {
		c.fetch(follower, leader)
	}
	c.commit(leader)
	for _, follower := range followers {
		c.watermark(follower, false)
	}
}

func (c *cluster) truncate(broker int32, to int64) {
	c.emit(broker, event.Truncated{Partition: orders, From: c.end(broker), To: to})
	c.logs[broker] = c.logs[broker][:to]
}

func (c *cluster) start(broker int32)    { c.emit(broker, event.NodeStarted{}) }
func (c *cluster) register(broker int32) { c.emit(0, event.BrokerRegistered{Broker: broker}) }

func (c *cluster) open(broker int32, end int64) {
	c.logs[broker] = c.logs[broker][:end]
	c.emit(broker, event.LogOpened{Partition: orders, EndOffset: end})
}

// restart brings a broker back with its log up to end.
func (c *cluster) restart(broker int32, end int64) {
	c.start(broker)
	c.register(broker)
	c.open(broker, end)
}
