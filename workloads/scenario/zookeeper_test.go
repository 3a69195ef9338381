package scenario_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/scenario"
)

func brokerFileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "server.properties")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestABrokerFileChoosesZooKeeperAndACaseKeepsIt(t *testing.T) {
	file := brokerFileWith(t, "broker.id=0\nzookeeper.connect=zk.internal:2181/kafka\nzookeeper.session.timeout.ms=7000\n")
	s, err := scenario.Load("group", scenario.Overrides{BrokerFile: file})
	require.NoError(t, err)
	assert.Equal(t, scenario.Cluster{Brokers: 3, Controllers: 3, Dedicated: true, Racks: 3, Controller: scenario.ZooKeeper}, s.Cluster)
	assert.Equal(t, 7*time.Second, s.Broker.ZooKeeper.ConnectionTimeout, "it follows the session's")
	assert.False(t, s.Broker.EligibleLeaderReplicas)
	assert.EqualValues(t, 1, s.Broker.Transactions.Version)
	assert.Equal(t, []string{"broker.id"}, s.Ignored)
	for seed := range uint64(20) {
		assert.Equal(t, config.ProtocolClassic, s.ConsumerFor(seed).GroupProtocol)
	}

	stored, err := json.Marshal(s)
	require.NoError(t, err)
	assert.NotContains(t, string(stored), "zk.internal")
	again, err := scenario.Parse("case.json", string(stored))
	require.NoError(t, err)
	assert.Equal(t, s.Broker, again.Broker)

	starter, _, err := scenario.Starter("mine", scenario.Origins{Overrides: scenario.Overrides{BrokerFile: file}})
	require.NoError(t, err)
	started, err := scenario.Parse("mine.yaml", starter)
	require.NoError(t, err)
	assert.Equal(t, s.Broker.ZooKeeper, started.Broker.ZooKeeper)
}

func TestTheLastWordChoosesTheController(t *testing.T) {
	connect := brokerFileWith(t, "zookeeper.connect=localhost:2181\n")
	for name, test := range map[string]struct {
		scenario  string
		overrides scenario.Overrides
		want      bool
	}{
		"a flag":             {"queue", scenario.Overrides{Sets: []string{"cluster.controller=zookeeper"}}, true},
		"a flag over a file": {"queue", scenario.Overrides{BrokerFile: connect, Sets: []string{"cluster.controller=kraft"}}, false},
		"a file over a twin": {"zookeeper-last-replica-fixed", scenario.Overrides{BrokerFile: connect}, true},
		"a KRaft file":       {"zookeeper", scenario.Overrides{BrokerFile: brokerFileWith(t, "process.roles=broker\n")}, false},
		"a migration's file": {"queue", scenario.Overrides{BrokerFile: brokerFileWith(t, "process.roles=controller\nzookeeper.connect=localhost:2181\n")}, false},
	} {
		s, err := scenario.Load(test.scenario, test.overrides)
		require.NoError(t, err, name)
		assert.Equal(t, test.want, s.Broker.ZooKeeper.Enabled, name)
		assert.Equal(t, test.want, s.Stage().ZooKeeper, name)
	}
}

func TestEachModeRefusesWhatItLacks(t *testing.T) {
	const zooKeeper = "controller: zookeeper\n"
	for content, reason := range map[string]string{
		zooKeeper + "broker: {transaction.version: 2}":              "transaction.version=2 needs KRaft",
		zooKeeper + "broker: {eligible.leader.replicas.version: 1}": "needs KRaft",
		zooKeeper + "consumer: {group.protocol: consumer}":          "group.protocol=consumer needs KRaft",
		zooKeeper + "broker: {zookeeper.session.timeout.ms: 0}":     "zookeeper.session.timeout.ms",
		zooKeeper + "broker: {zookeeper.session.timeout: 6000}":     "did you mean zookeeper.session.timeout.ms?",
		"broker: {zookeeper.conect: localhost}":                     "did you mean zookeeper.connect?",
		"broker: {process.roles: broker}\n" + zooKeeper:             "process.roles needs KRaft",
		"cluster: {controller: zookeper}":                           "did you mean zookeeper?",
		"schedule: [{kind: crash, target: zookeeper-leader}]":       "needs ZooKeeper mode",
		"schedule: [{kind: depose-controller}]":                     "needs ZooKeeper mode",
	} {
		_, err := scenario.Parse("test.yaml", content)
		assert.ErrorContains(t, err, reason)
	}
}
