package scenario_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	workerProperties = `bootstrap.servers=kafka:9092
group.id=pipes
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
config.storage.topic=pipes-configs
offset.storage.topic=pipes-offsets
status.storage.topic=pipes-status
offset.storage.replication.factor=1
producer.sasl.jaas.config=hunter2
`
	sourceProperties = "name=log\nconnector.class=FileStreamSource\nfile=app.log\ntopic=log-lines\n"
	mirrorProperties = "clusters = east, west\neast.bootstrap.servers = e:9092\neast.ssl.key.password = hunter2\neast->west.enabled = true\nreplication.factor=1\n"
)

func propertiesFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "given.properties")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func requireStorable(t *testing.T, s *scenario.Scenario) {
	written, err := json.Marshal(s)
	require.NoError(t, err)
	assert.NotContains(t, string(written), "hunter2")
	read, err := scenario.ParseJSON("case", written)
	require.NoError(t, err)
	again, err := json.Marshal(read)
	require.NoError(t, err)
	assert.JSONEq(t, string(written), string(again))
}

func TestConnectsFilesReplaceTheScenariosSections(t *testing.T) {
	s, err := scenario.Load("connect-source", scenario.Overrides{
		ConnectFile: propertiesFile(t, workerProperties), ConnectorFile: propertiesFile(t, sourceProperties), Sets: []string{"connector.batch.size=5"},
	})
	require.NoError(t, err)
	assert.Equal(t, time.Minute, s.Connect.Worker.FlushInterval, "Kafka's default, not the scenario's")
	assert.Equal(t, []scenario.Topic{{Name: "log-lines", Partitions: 6, Replicas: 3}}, s.Topics)
	assert.Equal(t, []string{"bootstrap.servers", "producer.sasl.jaas.config"}, s.Ignored)
	assert.Equal(t, "5", s.Connect.ConnectorSettings()["batch.size"])
	requireStorable(t, s)
}

func TestMirrorMakersFileNamesTheSites(t *testing.T) {
	s, err := scenario.Load("mirror", scenario.Overrides{MirrorFile: propertiesFile(t, mirrorProperties)})
	require.NoError(t, err)
	assert.Equal(t, "east.orders-0", s.Stage().Sites[0].Partitions[0].String())
	assert.False(t, s.IsActive("west"))
	assert.Equal(t, "mirror.replication.factor", s.ReplicationSetting("east.orders"))
	requireStorable(t, s)
}

func TestWhatCannotBeCopiedIsRefused(t *testing.T) {
	set := func(sets ...string) scenario.Overrides { return scenario.Overrides{Sets: sets} }
	for _, c := range []struct {
		name      string
		overrides scenario.Overrides
		want      string
	}{
		{"connect-source", scenario.Overrides{ConnectorFile: propertiesFile(t, "name=x\nconnector.class=Jdbc\n")}, `given.properties:2: the connector setting connector.class names the unknown class "Jdbc"`},
		{"connect-source", scenario.Overrides{ConnectFile: propertiesFile(t, "")}, "given.properties: the connect setting group.id is missing"},
		{"connect-sink", scenario.Overrides{ConnectorFile: propertiesFile(t, sourceProperties)}, "names a source: use the scenario connect-source"},
		{"queue", set("connect.group.id=x"), "runs no connector"},
		{"connect-sink", set("mirror.clusters=A,B"), "runs no MirrorMaker"},
		{"connect-source", set("connect.offset.flush.intervall.ms=1"), "did you mean offset.flush.interval.ms?"},
		{"connect-source", set("connect.offset.storage.replication.factor=4"), "is 4, but cluster.brokers is 3"},
		{"connect-source", set("connector.topic=connect-offsets"), "one of the workers' own"},
		{"connect-source", set("connect.offset.storage.topic=__consumer_offsets"), "one of Kafka's own"},
		{"connect-sink", set("topic.cleanup.policy=compact"), "compares whole partitions"},
		{"mirror", set("mirror.replication.policy.class=IdentityReplicationPolicy"), "go round for ever"},
		{"mirror", set("mirror.topics=payments"), "matches none of the scenario's topics"},
		{"mirror", scenario.Overrides{MirrorFile: propertiesFile(t, mirrorProperties+"east->west.topics =\n")}, "matches none of the scenario's topics"},
		{"mirror", set("mirror.A->B.replication.policy.separator=_"), "B->A cannot tell that A_orders came from A"},
		{"mirror", set("mirror.clusters=A,eu-1", "mirror.A->eu-1.enabled=true", "mirror.eu-1->A.enabled=true", "mirror.replication.policy.separator=-"), "came from eu-1"},
		{"connect-sink", set("connector.errors.deadletterqueue.topic.name=connect-configs"), "one of the workers' own"},
		{"failover", set("mirror.A->B.topics=payments"), "must cover the scenario's topics"},
	} {
		_, err := scenario.Load(c.name, c.overrides)
		assert.ErrorContains(t, err, c.want)
	}
}
