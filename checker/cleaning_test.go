package checker_test

import (
	"testing"

	"github.com/kafsim/kafsim/node/event"
)

var transactionLog = event.Partition{Topic: event.TransactionsTopic}

func (c *cluster) decide(epoch int16, state event.TransactionState) {
	c.emit(3, event.TransactionChanged{Partition: transactionLog, ProducerEpoch: epoch, State: state})
}

func (c *cluster) mark(epoch int16, commit bool) {
	c.produce(1)
	c.emit(1, event.MarkerWritten{Partition: orders, Offset: c.end(1) - 1, ProducerEpoch: epoch, Commit: commit})
}

func (c *cluster) compact(end int64) {
	c.emit(1, event.LogCompacted{Partition: orders, EndOffset: end})
}

func (c *cluster) trim(broker int32, start int64) {
	c.emit(broker, event.LogTrimmed{Partition: orders, StartOffset: start})
}

// leaveBehind commits offsets 0 to 3, of which broker 2 gets only the first.
func (c *cluster) leaveBehind() {
	c.replicate(1, 2, 3)
	c.setISR(1, 3)
	for range 3 {
		c.replicate(1, 3)
	}
}

// rejoin has broker 2 copy the batches at some offsets and join the ISR.
func (c *cluster) rejoin(rewritten bool, offsets ...int64) {
	for _, offset := range offsets {
		batch := c.logs[1][offset]
		if batch.AsLeader = false; rewritten {
			batch.CRC += 1000
		}
		c.emit(2, batch)
	}
	c.logs[2] = append(c.logs[2][:0], c.logs[1][:offsets[len(offsets)-1]+1]...)
	c.setISR(1, 2, 3)
}

// keepStaleTail has a former leader keep its uncommitted offsets 1 and 2, and
// follow from 3 on, when the new leader has deleted all below start.
func keepStaleTail(start int64) func(*cluster) {
	return func(c *cluster) {
		c.replicate(1, 2, 3)
		c.produce(1)
		c.produce(1)
		c.failOver()
		c.replicate(2, 3)
		c.trim(2, start)
		c.replicate(2, 3, 1)
	}
}

func (c *cluster) failOver() {
	c.elect(2, event.CleanElection, 2, 3)
	c.lead(2)
	c.replicate(2, 3)
}

func (c *cluster) assign(replicas ...int32) {
	c.state.Replicas = replicas
	c.setISR(c.state.ISR...)
}

func TestReplicationOfCleanedLogs(t *testing.T) {
	behind := func(tell func(c *cluster)) func(*cluster) {
		return func(c *cluster) {
			c.leaveBehind()
			tell(c)
		}
	}
	checkClusterStories(t, []clusterStory{
		{"a follower copies rewritten batches and leads", behind(func(c *cluster) {
			c.compact(4)
			c.rejoin(true, 2, 3)
			c.failOver()
		}), nil, nil},
		{"a follower jumps over all that was compacted", behind(func(c *cluster) {
			c.compact(3)
			c.rejoin(false, 3)
			c.failOver()
		}), nil, nil},
		{"it does so behind a deposed leader", behind(func(c *cluster) {
			c.compact(4)
			c.produce(1)
			c.elect(3, event.CleanElection, 3)
			c.lead(3)
			uncommitted := c.logs[1][4]
			uncommitted.AsLeader = false
			c.emit(2, uncommitted)
			c.emit(2, event.Truncated{Partition: orders, From: 5, To: 4})
			c.setISR(2, 3)
		}), nil, nil},
		{"it jumps further", behind(func(c *cluster) {
			c.compact(2)
			c.rejoin(false, 3)
		}), []string{"replica-lacks-committed@1"}, nil},
		{"a batch beyond the compacted part differs", behind(func(c *cluster) {
			c.compact(3)
			c.rejoin(true, 2, 3)
		}), []string{"replica-lacks-committed@3"}, nil},
		{"a follower starts at a trimmed log's start, restarts and leads", behind(func(c *cluster) {
			c.trim(1, 3)
			c.emit(2, event.LogRestarted{Partition: orders, Offset: 3})
			c.emit(2, event.LogOpened{Partition: orders, StartOffset: 3, EndOffset: 3})
			c.rejoin(false, 3)
			c.failOver()
		}), nil, nil},
		{"a follower differs only below the start offset", keepStaleTail(3), nil, nil},
		{"a follower differs at the start offset", keepStaleTail(2), []string{"replica-divergence@1"}, nil},
		{"all that is committed is trimmed", behind(func(c *cluster) {
			c.produce(1)
			c.trim(1, 4)
			c.trim(3, 4)
		}), nil, nil},
		{"an uncommitted record is trimmed", behind(func(c *cluster) {
			c.produce(1)
			c.trim(1, 5)
		}), []string{"uncommitted-cleaned@4"}, nil},
		{"an uncommitted record takes part in compaction", behind(func(c *cluster) {
			c.produce(1)
			c.compact(5)
		}), []string{"uncommitted-cleaned@4"}, nil},
	})
}

func TestReplicationOfMovedAndAddedPartitions(t *testing.T) {
	moveAwayAndBack := func(c *cluster) {
		c.assign(1, 2, 3)
		c.leaveBehind()
		c.assign(1, 3)
		c.assign(1, 2, 3)
		c.open(2, 0)
	}
	checkClusterStories(t, []clusterStory{
		{"a replica comes back empty, catches up and leads", func(c *cluster) {
			moveAwayAndBack(c)
			c.rejoin(false, 0, 1, 2, 3)
			c.failOver()
		}, nil, nil},
		{"being moved is no loss of data that would excuse it", func(c *cluster) {
			moveAwayAndBack(c)
			c.elect(2, event.CleanElection, 2)
			c.lead(2)
		}, []string{"replica-lacks-committed@0", "leader-lacks-committed@0"}, []string{"0-3 clean"}},
		{"an added partition has leaders and a log of its own", func(c *cluster) {
			added := event.Partition{Topic: orders.Topic, Index: 1}
			c.replicate(1, 2, 3)
			c.emit(0, event.PartitionChanged{Partition: added, Leader: 2, ISR: brokers{2}, Election: event.CleanElection})
			c.emit(2, event.LogOpened{Partition: added})
			c.emit(2, event.Appended{Partition: added, AsLeader: true})
			c.emit(2, event.WatermarkAdvanced{Partition: added, Offset: 1, AsLeader: true})
			c.replicate(1, 2, 3)
		}, nil, nil},
	})
}

func TestMarkers(t *testing.T) {
	checkClusterStories(t, []clusterStory{
		{"an abort is marked as a commit", func(c *cluster) {
			c.decide(0, event.TransactionPrepareAbort)
			c.mark(0, true)
		}, []string{"wrong-marker@0"}, nil},
		{"a marker of an earlier transaction comes late", func(c *cluster) {
			c.decide(0, event.TransactionPrepareCommit)
			c.decide(0, event.TransactionPrepareAbort)
			c.mark(0, true)
		}, nil, nil},
		{"a new coordinator finds a decision in its log", func(c *cluster) {
			c.decide(0, event.TransactionPrepareAbort)
			c.emit(2, event.CoordinatorLoaded{Partition: transactionLog})
			c.mark(0, true)
		}, nil, nil},
	})
}
