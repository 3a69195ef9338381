// Package client has the simulated Kafka clients: a producer, a consumer and
// an admin client that behave as Java's do.
//
// A program that uses them is straight-line code in a task, which blocks in
// simulated time:
//
//	host := &client.Host{Process: process, Network: network, Bootstrap: brokers}
//	process.Go(func() {
//		producer, err := client.NewProducer(host, config.DefaultProducer())
//		...
//		receipt, err := producer.SendAndWait(client.Record{Topic: "orders", Value: order})
//	})
//
// An error that came from a broker wraps one of franz-go's kerr values, such
// as kerr.NotEnoughReplicas, for errors.Is to find.
package client

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client/internal/cluster"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

// Any call may fail with one of these, wrapped.
var (
	// ErrClosed means that the client was closed.
	ErrClosed = cluster.ErrClosed
	// ErrNotInTask means that a call had to wait, but was made from a callback or outside the client's process.
	ErrNotInTask = cluster.ErrNotInTask
	// ErrTimedOut means that a limit such as max.block.ms or delivery.timeout.ms ran out.
	ErrTimedOut = cluster.ErrTimedOut
)

// Partition is a Topic and an Index within it.
type Partition = event.Partition

// Header is a record's named value: a Key and a Value.
type Header = record.Header

// PartitionInfo is a partition's Index, Leader (-1 if none), LeaderEpoch,
// Replicas and ISR, as one broker knew them. Its slices must not be modified.
type PartitionInfo = cluster.PartitionInfo

// Host is where clients run. Those of one process share one Host, which
// numbers them so that each has random streams of its own.
type Host struct {
	Process   *sim.Process
	Network   *netsim.Network
	Bootstrap []netsim.Address // bootstrap.servers

	clients int
}

// connect starts a client of that kind, if the host and the settings keep the rules.
func (h *Host) connect(kind string, settings config.Client, rules []rule) (*cluster.Cluster, error) {
	if h == nil || h.Process == nil || h.Network == nil || len(h.Bootstrap) == 0 {
		return nil, errors.New("a client's Host needs a Process, a Network and at least one Bootstrap address")
	}
	for _, r := range append(clientRules(settings), rules...) {
		if !r.holds {
			return nil, fmt.Errorf("invalid %s settings: %s", kind, r.demand)
		}
	}
	h.clients++
	name := kind + "-" + strconv.Itoa(h.clients)
	if settings.ClientID == "" {
		settings.ClientID = name
	}
	return cluster.New(h.Process, h.Network, h.Bootstrap, settings, h.Process.Rand(name)), nil
}

func partitionsFor(view *cluster.Cluster, name string, timeout time.Duration) ([]PartitionInfo, error) {
	partitions, err := awaitPartitions(view, name, timeout)
	return slices.Clone(partitions), err
}

func awaitPartitions(view *cluster.Cluster, name string, timeout time.Duration) ([]PartitionInfo, error) {
	if err := view.Usable(); err != nil {
		return nil, err
	}
	topic := view.Topic(name)
	if err := view.AwaitPartition(topic, 0, view.Process.Deadline(timeout)); err != nil {
		return nil, err
	}
	return topic.Partitions, nil
}
