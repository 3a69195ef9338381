package cluster

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Listed is one of all the topics that there are.
type Listed struct {
	Name     string
	ID       [16]byte
	Internal bool
}

// ListTopics says whether to ask for all topics from now on, as a pattern needs.
func (c *Cluster) ListTopics(listing bool) {
	c.listing, c.listed = listing, nil
	c.refresher.widened = c.refresher.widened || listing
	c.scheduleRefresh()
}

// Listing returns all topics by name, and whether they have come since ListTopics.
func (c *Cluster) Listing() ([]Listed, bool) { return c.listed, c.listed != nil }

func (c *Cluster) absorbListing(response *kmsg.MetadataResponse) {
	c.listed = make([]Listed, 0, len(response.Topics))
	for _, topic := range response.Topics {
		if topic.Topic != nil && topic.ErrorCode == 0 {
			c.listed = append(c.listed, Listed{Name: *topic.Topic, ID: topic.TopicID, Internal: topic.IsInternal})
		}
	}
	slices.SortFunc(c.listed, func(a, b Listed) int { return cmp.Compare(a.Name, b.Name) })
	for _, topic := range c.topics {
		if !slices.ContainsFunc(c.listed, func(l Listed) bool { return l.Name == topic.Name }) {
			topic.Described, topic.err = true, kerr.UnknownTopicOrPartition
			topic.forget()
		}
	}
}
