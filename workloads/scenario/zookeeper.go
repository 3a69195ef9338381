package scenario

import (
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/config"
)

// Controller is the way in which a cluster keeps its metadata.
type Controller string

// The ways. The zero value is KRaft too.
const (
	KRaft     Controller = "kraft"
	ZooKeeper Controller = "zookeeper"
)

const nameController = "controller"

// chooseController follows the last of cluster.controller, zookeeper.connect and process.roles.
// It returns the entry that tells Kafka's settings so, if they need one.
func (c *Cluster) chooseController(entries []config.Entry) []config.Entry {
	for _, entry := range slices.Backward(entries) {
		switch {
		case config.ChoosesZooKeeper(entry, entries):
			c.Controller = ZooKeeper
		case config.ChoosesKRaft(entry):
			c.Controller = KRaft
		case entry.Scope != scopeCluster || entry.Name != nameController:
			continue
		}
		connect := config.Entry{Scope: config.ScopeBroker, Name: config.NameZooKeeperConnect, Source: entry.Source}
		if c.Controller == ZooKeeper {
			c.Dedicated, connect.Value = true, string(ZooKeeper)
		} else if c.Controller = ""; !slices.ContainsFunc(entries, func(e config.Entry) bool { return e.Name == connect.Name }) {
			return nil
		}
		return []config.Entry{connect}
	}
	return nil
}

// checkController refuses a layer that asks for both modes.
func (s *Scenario) checkController(mode []config.Entry) error {
	if s.Cluster.Controller == ZooKeeper && !s.Broker.ZooKeeper.Enabled {
		return fmt.Errorf("%s: process.roles needs KRaft, but cluster.controller is zookeeper", mode[0].Source)
	}
	return nil
}
