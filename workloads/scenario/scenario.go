// Package scenario says what a run consists of: the cluster, its topics, Kafka's
// settings, the traffic and the faults. It reads that from YAML, layers the
// user's own settings over it, and refuses what cannot run.
package scenario

import (
	"slices"
	"strconv"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

// Scenario is resolved and valid. Concurrent runs share one, so nothing may
// change it or anything that it refers to.
type Scenario struct {
	Name        string
	Description string

	Cluster  Cluster
	Topics   []Topic // at least one
	Broker   config.Broker
	Producer config.Producer
	Consumer config.Consumer
	Workload Workload
	Connect  Connect

	// Faults says which faults each seed may draw.
	Faults nemesis.Profile
	// Schedule holds the hand-written faults, which every seed meets.
	Schedule nemesis.Schedule
	// Allow names the kinds of anomaly that do not fail a run, unless a bug causes them.
	Allow []string
	// Defect is the ID of one of Defects that this Kafka has, or empty.
	Defect string

	// Safety lists the settings that decide whether records can be lost,
	// duplicated or reordered, as they are in force.
	Safety []Setting
	// Ignored names the given keys that have no effect, once each and sorted.
	Ignored []string
	// Warnings tell where the outcome may not be what the user expects.
	Warnings []string

	// values holds what was given of Broker, Producer and Consumer. It has no
	// secret and nothing that is specific to a host.
	values  config.Values
	secrets *secrets
	// variety is nil unless each seed draws a scenario of its own.
	variety *variety
}

// Cluster is the shape of the cluster.
type Cluster struct {
	Brokers     int `json:"brokers"`
	Controllers int `json:"controllers"`
	// Dedicated puts the controllers on machines of their own. Otherwise the
	// first Controllers brokers are also the voters.
	Dedicated bool `json:"dedicated"`
	Racks     int  `json:"racks"` // from 1 to Brokers
	// Controller is empty or ZooKeeper. Then Controllers counts the servers of the ensemble, which are always Dedicated.
	Controller Controller `json:"controller,omitempty"`
	Registry
	// Workers counts those of Kafka Connect, or each site's MirrorMaker nodes. It is zero if the program has none.
	Workers int `json:"workers,omitempty"`
	// LinkLatency is one-way between two sites, and LinkBandwidth in bytes a second.
	LinkLatency   nemesis.Duration `json:"link_latency,omitempty"`
	LinkBandwidth int64            `json:"link_bandwidth,omitempty"`
}

// Topic is a topic that a run creates before its traffic starts.
type Topic struct {
	Name       string `json:"name"`
	Partitions int    `json:"partitions"`
	Replicas   int    `json:"replicas"` // at most Cluster.Brokers
	// Settings overrides the broker's defaults, as in a CreateTopics request.
	Settings map[string]string `json:"settings,omitempty"`
}

// Stage names the machines, racks and partitions. The nodes are node-1 and up,
// the brokers first, and the number is the node id. The clients are producer-1
// and up, then consumer-1 and up, then any workers and the database.
func (s *Scenario) Stage() nemesis.Stage {
	stage := nemesis.Stage{
		Brokers:     numbered("node", 1, s.Cluster.Brokers),
		Controllers: numbered("node", 1, s.Cluster.Controllers),
		Clients:     slices.Concat(numbered("producer", 1, s.Workload.Producers), numbered("consumer", 1, s.Workload.Consumers)),
		Racks:       numbered("rack", 1, s.Cluster.Racks),
	}
	stage.Groups, stage.Transactions = s.Workload.Program.UsesGroups(), s.Workload.Program.UsesTransactions()
	if s.Cluster.Registries > 0 { // its servers form a group, and their leader writes in transactions
		stage.Registries, stage.Groups = numbered("registry", 1, s.Cluster.Registries), true
		stage.Transactions = stage.Transactions || !s.Cluster.UnfencedRegistry
		stage.Partitions = []event.Partition{{Topic: registry.Topic}}
	}
	stage.ZooKeeper = s.Cluster.Controller == ZooKeeper
	if s.Workload.Program.UsesStreams() {
		stage.Stateful = numbered("consumer", 1, s.Workload.Consumers)
	}
	if s.Workload.Grow {
		stage.Growable = s.Topics[0].Name
	}
	if s.Cluster.Dedicated {
		stage.Controllers = numbered("node", s.Cluster.Brokers+1, s.Cluster.Controllers)
	}
	stage.Partitions = append(stage.Partitions, partitionsOf(s.Topics)...)
	s.stageAround(&stage)
	return stage
}

func partitionsOf(topics []Topic) (partitions []event.Partition) {
	for _, topic := range topics {
		for index := range int32(topic.Partitions) {
			partitions = append(partitions, event.Partition{Topic: topic.Name, Index: index})
		}
	}
	return partitions
}

func numbered(prefix string, first, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + "-" + strconv.Itoa(first+i)
	}
	return names
}
