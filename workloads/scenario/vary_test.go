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

func TestEachSeedDrawsAScenarioThatACaseCanHold(t *testing.T) {
	torture, err := scenario.Load("torture", scenario.Overrides{})
	require.NoError(t, err)
	programs := map[scenario.Program]bool{}
	for seed := range uint64(100) {
		drawn := torture.ForSeed(seed)
		require.False(t, drawn.Varies())
		programs[drawn.Workload.Program] = true
		stored, err := json.Marshal(drawn)
		require.NoError(t, err)
		read, err := scenario.Parse("case", string(stored))
		require.NoError(t, err)
		for _, same := range []*scenario.Scenario{read, torture.ForSeed(seed)} {
			again, err := json.Marshal(same)
			require.NoError(t, err)
			require.JSONEq(t, string(stored), string(again))
		}
	}
	assert.GreaterOrEqual(t, len(programs), 9, "%v", programs)
}

func TestAUsersOwnSettingsAreNeverDrawn(t *testing.T) {
	directory := t.TempDir()
	own, file := filepath.Join(directory, "own.yaml"), filepath.Join(directory, "producer.properties")
	require.NoError(t, os.WriteFile(own, []byte("extends: torture\nworkload: {rate: 7}"), 0o600))
	require.NoError(t, os.WriteFile(file, []byte("request.timeout.ms=9000"), 0o600))
	s, err := scenario.Load(own, scenario.Overrides{ProducerFile: file, Sets: []string{"cluster.brokers=6"}})
	require.NoError(t, err)
	lingers := map[time.Duration]bool{}
	for seed := range uint64(30) {
		drawn := s.ForSeed(seed)
		assert.Equal(t, 7, drawn.Workload.Rate)
		assert.Equal(t, 9*time.Second, drawn.Producer.RequestTimeout)
		assert.Equal(t, 6, drawn.Cluster.Brokers)
		lingers[drawn.Producer.Linger] = true
	}
	assert.Len(t, lingers, 3, "the rest is still drawn")
}

func TestBadChoicesSayWhy(t *testing.T) {
	for text, reason := range map[string]string{
		"vary: {producer.acks: 1}":                      "needs a list",
		"vary: {producer.acks: []}":                     "needs a list",
		"vary: {linger.ms: [1]}":                        "does not start with a scope",
		"vary: {producer.acks: [1, 2]}":                 `vary "producer.acks"`,
		"vary: {producer.lingr.ms: [1]}":                "linger.ms",
		"vary: {size: [{name: big}]}":                   `unknown key "name"`,
		"vary: {a: [{vary: {workload.rate: [1, -1]}}]}": "workload.rate",
		"defect: truncate-to-hwm":                       "truncate-to-hw",
	} {
		_, err := scenario.Parse("s.yaml", text)
		assert.ErrorContains(t, err, reason, text)
	}
}
