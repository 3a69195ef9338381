package cluster

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// rebootstrapAfter is Java's default for metadata.recovery.rebootstrap.trigger.ms (KIP-1102).
const rebootstrapAfter = 5 * time.Minute

// refresher decides when to ask for metadata.
type refresher struct {
	timer     *sim.Timer
	wanted    bool
	asking    bool
	widened   bool          // there are topics to ask for that the latest request did not cover
	expiresAt time.Duration // metadata.max.age.ms after the latest answer
	allowedAt time.Duration // the end of the backoff
	giveUpAt  time.Duration // when to rebootstrap if no answer comes; zero while none is sought
	fruitless int           // attempts in a row that brought no news
}

// Refresh asks for new metadata as soon as the backoff allows.
func (c *Cluster) Refresh() {
	c.refresher.wanted = true
	c.scheduleRefresh()
}

func (c *Cluster) refreshDue() time.Duration {
	r := &c.refresher
	switch {
	case r.asking || c.closed:
		return sim.Never
	case r.widened: // a new topic skips the backoff
		return 0
	case r.wanted:
		return r.allowedAt
	default:
		return max(r.allowedAt, r.expiresAt)
	}
}

func (c *Cluster) scheduleRefresh() { c.refresher.timer.FireBy(c.refreshDue()) }

func (c *Cluster) refreshIfDue() {
	if c.refreshDue() > c.Process.Now() {
		c.scheduleRefresh()
		return
	}
	if c.refresher.giveUpAt == 0 {
		c.refresher.giveUpAt = c.Process.Deadline(rebootstrapAfter)
	}
	if c.Process.Now() >= c.refresher.giveUpAt || !slices.ContainsFunc(c.current, c.promising) {
		c.rebootstrap()
	}
	node := c.AnyReady()
	if node == nil {
		return
	}
	request := &kmsg.MetadataRequest{AllowAutoTopicCreation: c.CreateTopics}
	all := c.listing
	if !all {
		request.Topics = make([]kmsg.MetadataRequestTopic, len(c.topics))
		for i, topic := range c.topics {
			request.Topics[i].Topic = &topic.Name
		}
	}
	c.refresher.asking, c.refresher.widened = true, false
	wire.Send(node.Peer, request, c.settings.RequestTimeout, func(response *kmsg.MetadataResponse, err error) {
		c.refreshed(response, all, err)
	})
}

func (c *Cluster) promising(node *Node) bool {
	return node.Peer.Connected() || node.Peer.Connecting() || node.Peer.RetryAt() <= c.Process.Now()
}

// rebootstrap forgets all but the leader epochs, and starts again (KIP-899).
func (c *Cluster) rebootstrap() {
	if c.settings.MetadataRecovery == config.RecoveryNone {
		return
	}
	c.current, c.refresher.giveUpAt = c.bootstrap, 0
	c.Revision++
	for _, topic := range c.topics {
		topic.forget()
		topic.Described = false
	}
}

func (c *Cluster) refreshed(response *kmsg.MetadataResponse, all bool, err error) {
	r := &c.refresher
	r.asking, r.wanted = false, true
	r.fruitless++
	switch {
	case err != nil:
	case response.ErrorCode == kerr.RebootstrapRequired.Code:
		c.rebootstrap()
	case response.ErrorCode == 0 && len(response.Brokers) > 0: // a broker that is starting knows none
		c.absorb(response)
		if all && c.listing {
			c.absorbListing(response)
		}
	}
	r.allowedAt = c.RetryAt(r.fruitless)
	c.reportChange()
}

func (c *Cluster) absorb(response *kmsg.MetadataResponse) {
	r := &c.refresher
	news := c.Process.Now() >= r.expiresAt
	r.wanted, r.giveUpAt, r.expiresAt = false, 0, c.Process.Deadline(c.settings.MetadataAgeMax)
	c.current = nil
	c.Version++
	c.Revision++
	for _, broker := range response.Brokers {
		c.current = append(c.current, c.LearnBroker(broker.NodeID, broker.Host, broker.Port))
	}
	for i := range response.Topics {
		answer := &response.Topics[i]
		if answer.Topic == nil {
			continue
		}
		if topic := c.byName[*answer.Topic]; topic != nil {
			news = c.absorbTopic(topic, answer) || news
		}
	}
	if news {
		r.fruitless = 1
	}
}
