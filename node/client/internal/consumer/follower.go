package consumer

import (
	"time"

	"github.com/kafsim/kafsim/node/client/internal/cluster"
)

// follower is the replica that a leader told the consumer to read from (KIP-392).
type follower struct {
	node      *cluster.Node // nil to read from the leader
	expiresAt time.Duration
	failures  int // of the node's connection, when it was named or last seen to be up
}

// prefer takes a leader's advice, for metadata.max.age.ms.
func (c *Consumer) prefer(p *partition, replica int32) {
	node := c.cluster.Replica(p.topic, p.id.Index, replica)
	if node == nil {
		c.retryLater(p)
		return
	}
	if node != p.follower.node {
		p.follower = follower{node: node, expiresAt: c.process.Deadline(c.settings.MetadataAgeMax), failures: node.Peer.Failures()}
	}
}

// source returns the replica to fetch from if it can take a request, and otherwise works towards that.
func (c *Consumer) source(p *partition) *cluster.Node {
	f := &p.follower
	if f.node != nil && !c.stillServes(p) {
		f.node = nil
	}
	if f.node == nil {
		return c.reach(p.topic, p.id.Index)
	}
	if !f.node.Ready() {
		return nil
	}
	f.failures = 0
	return f.node
}

func (c *Consumer) stillServes(p *partition) bool {
	f := &p.follower
	// The advice is good for one fetch at least, or a short age would starve the partition.
	expired := c.process.Now() > f.expiresAt && p.source != nil && p.source.node == f.node
	return !expired && f.node.Peer.Failures() <= f.failures && c.cluster.Replica(p.topic, p.id.Index, f.node.ID) != nil
}
