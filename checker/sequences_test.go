package checker_test

import (
	"testing"

	"github.com/kafsim/kafsim/node/event"
)

const notLeader, outOfOrder = 6, 45

func (c *cluster) accept(epoch int16, sequence int32, offset int64) {
	c.emit(1, event.Produced{Partition: orders, ProducerEpoch: epoch, Sequence: sequence, Offset: offset})
}

func (c *cluster) refuse(sequence int32, code int16) {
	c.emit(1, event.Produced{Partition: orders, Sequence: sequence, Offset: -1, ErrorCode: code})
}

func TestSequences(t *testing.T) {
	checkClusterStories(t, []clusterStory{
		{"the second batch gets in first and shuts the first out", func(c *cluster) {
			c.refuse(0, notLeader)
			c.accept(0, 1, 7)
			c.accept(0, 2, 8)
			c.refuse(0, outOfOrder)
			c.refuse(0, outOfOrder)
		}, []string{"sequence-hole@7"}, nil},
		{"the first batch fails for another reason", func(c *cluster) {
			c.accept(0, 1, 7)
			c.refuse(0, notLeader)
		}, nil, nil},
		{"a batch that is ahead is refused", func(c *cluster) {
			c.refuse(1, outOfOrder)
			c.accept(0, 0, 7)
			c.refuse(2, outOfOrder)
		}, nil, nil},
		{"a batch that once landed is refused", func(c *cluster) {
			c.accept(0, 1, 7)
			c.accept(0, 0, 7)
			c.refuse(0, outOfOrder)
		}, nil, nil},
		{"another batch takes the first one's sequence", func(c *cluster) {
			c.accept(0, 0, 7)
			c.emit(1, event.Produced{Partition: orders, Offset: 9, CRC: 1})
		}, []string{"sequence-reused@9"}, nil},
		{"a retry of the first is appended again", func(c *cluster) {
			c.accept(0, 0, 7)
			c.accept(0, 0, 9)
		}, nil, nil},
		{"the batches are of different epochs", func(c *cluster) {
			c.accept(1, 5, 7)
			c.refuse(1, outOfOrder)
		}, nil, nil},
	})
}
