// Package replica keeps a broker's partitions in step with their other
// replicas: it leads some, follows the others, and moves their high watermarks.
package replica

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/control"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/sim"
)

// Host is the broker that a Manager works for.
type Host struct {
	ID         int32
	Config     *config.Broker
	Process    *sim.Process
	Dialer     *wire.Dialer
	Files      *disk.FS
	Store      *log.Store
	Controller control.Controller
	Emit       func(event.Event)
	DiskFailed func(error) // halts the broker
	// RoleChanged is told when a replica begins a leader epoch or stops leading.
	RoleChanged func(*Partition)
}

// Manager holds the replicas of one broker, and gives each the role that the metadata says.
type Manager struct {
	host       Host
	image      *metadata.Image
	partitions []*Partition
	byTopic    map[*metadata.Topic][]*Partition // by index; nil where the replica is elsewhere
	fetchers   []*fetcher
	isrCheck   *sim.Timer
	stopped    bool
}

// NewManager returns a manager without replicas.
func NewManager(host Host) *Manager {
	m := &Manager{host: host, image: host.Controller.Image(), byTopic: map[*metadata.Topic][]*Partition{}}
	m.isrCheck = host.Process.Every(max(host.Config.ReplicaLagTimeMax/2, 1), func() {
		for _, p := range m.partitions {
			p.shrinkISR()
		}
	})
	return m
}

// Load recovers the logs of all replicas that the image places here, starts
// them in their roles, and then calls done.
func (m *Manager) Load(done func()) {
	var assigned []log.Assignment
	var hosted []metadata.PartitionRef
	for _, topic := range m.image.Topics() {
		settings := m.settingsOf(topic)
		for index := range int32(len(topic.Partitions)) {
			if slices.Contains(topic.Partitions[index].Replicas, m.host.ID) {
				name := event.Partition{Topic: topic.Name, Index: index}
				assigned = append(assigned, log.Assignment{Partition: name, TopicID: topic.ID, Config: settings})
				hosted = append(hosted, metadata.PartitionRef{Topic: topic, Index: index})
			}
		}
	}
	m.host.Store.Load(assigned, func() {
		m.Apply(&metadata.Delta{Partitions: hosted})
		done()
	})
}

// Apply brings the replicas in line with a change of the image.
func (m *Manager) Apply(delta *metadata.Delta) {
	if m.stopped {
		return
	}
	for _, deleted := range delta.Deleted {
		for _, p := range slices.Clone(m.partitions) {
			if p.topic.ID == deleted.ID {
				m.remove(p)
			}
		}
	}
	for _, topic := range delta.Configs {
		settings := m.settingsOf(topic)
		for _, p := range m.byTopic[topic] {
			if p != nil {
				p.configure(settings)
			}
		}
	}
	for _, changed := range delta.Partitions {
		m.assign(changed)
	}
	for _, stopped := range delta.Stopped {
		if p, _ := m.Find(stopped.Topic, stopped.Index); p != nil {
			p.stopFollowing()
		}
	}
	if delta.Brokers {
		for _, p := range m.partitions {
			p.reconsider()
		}
	}
}

// Find returns the local replica of a partition, or the error that tells a
// client why there is none. The topic may be nil.
func (m *Manager) Find(topic *metadata.Topic, index int32) (*Partition, *kerr.Error) {
	if topic.Partition(index) == nil {
		return nil, kerr.UnknownTopicOrPartition
	}
	if hosted := m.byTopic[topic]; int(index) < len(hosted) && hosted[index] != nil {
		return hosted[index], nil
	}
	return nil, kerr.NotLeaderForPartition
}

// Stop ends all replication, so that the logs can be closed.
func (m *Manager) Stop() {
	m.stopped = true
	m.isrCheck.Stop()
	for _, p := range m.partitions {
		p.retire()
	}
}

func (m *Manager) assign(ref metadata.PartitionRef) {
	state := ref.State()
	p, _ := m.Find(ref.Topic, ref.Index)
	if !slices.Contains(state.Replicas, m.host.ID) {
		if p != nil {
			m.remove(p)
		}
		return
	}
	if p == nil {
		if p = m.add(ref); p == nil {
			return
		}
	}
	if state.Leader == m.host.ID {
		p.lead(state)
	} else {
		p.follow(state)
	}
}

func (m *Manager) add(ref metadata.PartitionRef) *Partition {
	name, settings := event.Partition{Topic: ref.Topic.Name, Index: ref.Index}, m.settingsOf(ref.Topic)
	opened, err := m.host.Store.Open(name, ref.Topic.ID, settings)
	if err != nil {
		m.host.DiskFailed(err)
		return nil
	}
	p := &Partition{
		manager: m, topic: ref.Topic, name: name, log: opened, minISR: int(settings.MinInsyncReplicas),
		leaderID: metadata.NoLeader, leaderEpoch: log.NoEpoch, partitionEpoch: -1,
	}
	opened.OnTrim(p.trimmed)
	hosted := m.byTopic[ref.Topic]
	hosted = append(hosted, make([]*Partition, len(ref.Topic.Partitions)-len(hosted))...)
	hosted[ref.Index] = p
	m.byTopic[ref.Topic] = hosted
	m.partitions = append(m.partitions, p)
	return p
}

func (m *Manager) remove(p *Partition) {
	m.byTopic[p.topic][p.name.Index] = nil
	if m.image.TopicByID(p.topic.ID) == nil && !slices.ContainsFunc(m.byTopic[p.topic], func(other *Partition) bool { return other != nil }) {
		delete(m.byTopic, p.topic)
	}
	m.partitions = slices.DeleteFunc(m.partitions, func(other *Partition) bool { return other == p })
	p.retire()
	if err := m.host.Store.Delete(p.name); err != nil {
		m.host.DiskFailed(err)
	}
}

func (m *Manager) settingsOf(topic *metadata.Topic) config.Topic {
	settings, err := m.image.TopicDefaults(m.host.Config, m.host.ID).With(topic.Configs)
	sim.Assert(err == nil, "the controller accepts only valid topic settings")
	return settings
}

// refusal turns a log's error into the answer for a client. If it is the
// disk's error, the broker halts.
func (m *Manager) refusal(err error) *kerr.Error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusal
	}
	m.host.DiskFailed(err)
	return kerr.KafkaStorageError
}
