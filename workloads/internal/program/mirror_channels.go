package program

import (
	"slices"
	"strings"
	"time"

	"github.com/kafsim/kafsim/checker/transfer"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/mirror"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// channel is one partition in one flow.
type channel struct {
	transfer.Route
	flow         *mirror.Flow
	origin, copy client.Partition
}

type channelKey struct {
	flow   *mirror.Flow
	origin client.Partition
}

// isData reports whether a topic is one of the scenario's, or a copy of one, however often mirrored.
func (m *mirroring) isData(topic string) bool {
	return m.sites[0].hasTopic(topic) ||
		slices.ContainsFunc(m.config.Flows, func(flow *mirror.Flow) bool {
			upstream, isCopy := strings.CutPrefix(topic, flow.Source+flow.Policy.Separator)
			return isCopy && m.isData(upstream)
		})
}

func (m *mirroring) openInventories() {
	for _, s := range m.sites {
		s.inventory = newInventory(s.Rig, m.isData, checksumOf)
	}
}

func (m *mirroring) closeInventories() { m.everywhere(func(s *site) { s.inventory.close() }) }

func (m *mirroring) readInventories(deadline time.Duration) bool {
	complete := true
	m.everywhere(func(s *site) { complete = s.inventory.catchUp(deadline) && complete })
	return complete
}

// drain reports whether, by the deadline, each flow had copied the last record of each chosen topic.
func (m *mirroring) drain(deadline time.Duration, chosen func(topic string) bool) bool {
	return m.sites[0].retry(deadline, func() bool {
		return m.readInventories(deadline) && !slices.ContainsFunc(m.dueChannels(), func(c *channel) bool { return chosen(c.origin.Topic) && m.lags(c) })
	})
}

func (m *mirroring) lags(c *channel) bool {
	origin, copied := m.site(c.flow.Source).inventory.shelves[c.origin], m.site(c.flow.Target).inventory.shelves[c.copy]
	return copied == nil || len(origin.Entries) > 0 && !copied.holds[origin.newest]
}

// dueChannels has one for each partition in an inventory, and each flow that has to copy it.
func (m *mirroring) dueChannels() (channels []*channel) {
	for _, flow := range m.config.Flows {
		for _, partition := range m.site(flow.Source).inventory.partitions {
			if flow.Mirrors(partition.Topic) {
				channels = append(channels, m.channel(flow, partition))
			}
		}
	}
	return channels
}

func (m *mirroring) channel(flow *mirror.Flow, origin client.Partition) *channel {
	key := channelKey{flow, origin}
	if m.channelOf[key] == nil {
		m.channelOf[key] = &channel{
			Route: transfer.Route{Name: "the flow " + flow.String(), Target: flow.Target, Ordered: true, Once: m.scenario.Workload.Promise == scenario.Once},
			flow:  flow, origin: origin, copy: client.Partition{Topic: flow.Remote(origin.Topic), Index: origin.Index},
		}
	}
	return m.channelOf[key]
}

func (m *mirroring) Routes() (routes []*transfer.Route) {
	for _, c := range m.dueChannels() {
		routes = append(routes, m.routeOf(c))
	}
	return routes
}

func (m *mirroring) routeOf(c *channel) *transfer.Route {
	source := m.site(c.flow.Source).inventory
	c.Origins = source.logs(func(p client.Partition) bool { return p == c.origin })
	c.Copies = m.site(c.flow.Target).inventory.logs(func(p client.Partition) bool { return p == c.copy })
	if m.site(c.flow.Source).hasTopic(c.origin.Topic) && m.scenario.IsActive(c.flow.Source) {
		c.Returns = source.logs(func(p client.Partition) bool { return p.Topic != c.origin.Topic && p.Index == c.origin.Index })
	}
	if m.lags(c) {
		c.StuckAt = m.stuckAt
	}
	return &c.Route
}

func (m *mirroring) observe(flow *mirror.Flow, task connect.TaskID, run string) connect.Observer {
	w := watcher{crew: m.crews[slices.Index(m.config.Flows, flow)], connector: task.Connector, run: run}
	switch task.Connector {
	case mirror.SourceConnector:
		return &tracker{
			watcher: w, fingerprint: func(r *client.Record) uint64 { return checksumOf(r.Key, r.Value, r.Headers) },
			locate: func(source, offset connect.Fields) (*transfer.Route, transfer.Place) {
				partition, position := mirror.Origin(source, offset)
				return &m.channel(flow, partition).Route, transfer.Place{Stream: m.site(flow.Source).streamOf(partition), Position: position}
			},
		}
	case mirror.CheckpointConnector:
		return &translator{w, m, flow}
	default:
		return &w
	}
}

// translator notes the checkpoints of one run of a task, even those that compaction will remove.
type translator struct {
	watcher
	mirroring *mirroring
	flow      *mirror.Flow
}

func (t *translator) Sending(_ *connect.SourceRecord, record *client.Record) func(client.Receipt, error) {
	m := t.mirroring
	checkpoint, _ := mirror.DecodeCheckpoint(client.ConsumerRecord{Key: record.Key, Value: record.Value})
	c := m.channel(t.flow, client.Partition{Topic: t.flow.Upstream(checkpoint.Partition.Topic), Index: checkpoint.Partition.Index})
	c.Translations = append(c.Translations, transfer.Translation{
		Group:  checkpoint.Group,
		Origin: transfer.Place{Stream: m.site(t.flow.Source).streamOf(c.origin), Position: checkpoint.Upstream},
		Copy:   transfer.Place{Stream: m.site(t.flow.Target).streamOf(c.copy), Position: checkpoint.Downstream},
	})
	index := len(c.Translations) - 1
	return func(_ client.Receipt, err error) {
		c.Translations[index].Acknowledged, c.Translations[index].Time = err == nil, t.crew.rig.Operator.Process.Now()
	}
}
