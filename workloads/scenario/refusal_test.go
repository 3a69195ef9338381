package scenario_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/workloads/scenario"
)

func TestRefusesBadFiles(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%sx]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for content, want := range map[string]string{
		"":                                     "s:1: not a scenario: it holds nothing",
		"acks=1":                               "s:1: not a scenario",
		"name: a\nclutser: {}":                 `s:2: unknown key "clutser": did you mean cluster?`,
		"cluster:\n  broker: 3":                `s:2: unknown cluster key "broker": did you mean brokers?`,
		"workload:\n  record.size: 30":         "did you mean record_size?",
		"broker:\n  min.insync.replica: 2":     "s:2: unknown broker setting",
		"producer:\n  acks: 2":                 "s:2: acks",
		"producer:\n  linger:\n    ms: 2":      "s:2: \"linger\" must be a single value",
		"name: a\nfaults: none\nname: b":       `s:3: "name" is given twice, first on line 1`,
		"shards: 3\nversion: 2":                "s:2: version: 2 is newer than this kafsim",
		"name: a\n---\nname: b":                "s:3: a second YAML document",
		"cluster:\n\tbrokers: 3":               "s:2: not valid YAML: indent with spaces",
		"cluster: [3]":                         "s:1: cluster: expected a map",
		"cluster: &a {brokers: *a}":            "nested too deeply",
		"name: *a":                             "an alias without an anchor",
		"broker: {ssl.key.password=hunter2}":   "s:1: expected NAME: VALUE",
		`{"format": 1, "expect": "pass"}`:      "use `kafsim replay`",
		"topics: []":                           "at least one topic",
		"topics: [{partitions: 1}]":            "needs a name",
		"topics: [{name: a/b}]":                "not a topic name",
		"topics: [{name: a.b}, {name: a_b}]":   "already a topic",
		"topics: [{name: __consumer_offsets}]": "Kafka's own",
		"topics:\n- name: a\n  replicas: 4":    "s:3: topic a has 4 replicas, but cluster.brokers is 3",
		"cluster: {controllers: 5}":            "5 controllers do not fit on 3 brokers",
		"cluster: {racks: 4}":                  "cannot fill 4 racks",
		"cluster: {brokers: 1e99}":             "from 1 to 100",
		"workload: {duration: 60}":             "such as 90s",
		"workload: {rate: 1000000}":            "fit in the 4 GiB",
		"faults: crash":                        "write default:crash",
		"allow: [lost-writes]":                 "did you mean lost-write?",

		"topic: {partitions: 6000}\ntopics: [{name: a}, {name: b}]": "12000 partitions in all",
		"schedule:\n- {at: 60s, kind: crash, target: node-1}":       "s:2: a fault at 1m0s would never strike",
		"schedule:\n- {at: 1s, kind: crash, target: node-4}":        `s:2: target: there is no machine, rack or role "node-4"`,

		"extends: group\nbroker: {offsets.topic.num.partitions: 20000}":       "the limit is 10000",
		"extends: txn\nbroker: {transaction.state.log.num.partitions: 20000}": "the limit is 10000",

		bomb:                                    "counting",
		"name: " + strings.Repeat("[", 50_000):  "depth",
		strings.Repeat("- ", 2000) + "a":        "nested too deeply",
		"name: " + strings.Repeat("a", 100_000): "1 to 200 characters",
	} {
		_, err := scenario.Parse("s", content)
		assert.ErrorContains(t, err, want, "%.80s", content)
	}
}

func TestRefusesBadArguments(t *testing.T) {
	for set, want := range map[string]string{
		"acks=1":                         "did you mean producer.acks?",
		"min.insync.replicas=1":          "broker.min.insync.replicas or topic.min.insync.replicas",
		"brokers=5":                      "did you mean cluster.brokers?",
		"broker.session.timeout.ms=5000": "did you mean broker.broker.session.timeout.ms?",
		"producers.acks=1":               "did you mean producer?",
		"producer.acks":                  "SCOPE.KEY=VALUE",
		"workload.rate=0":                "--set: workload.rate must be a whole number from 1",
		"cluster.brokers=2":              "lower topic.replication.factor",
	} {
		_, err := scenario.Load(scenario.Reference, scenario.Overrides{Sets: []string{set}})
		assert.ErrorContains(t, err, want, set)
	}
	for name, want := range map[string]string{"qeue": "did you mean queue?", "server.properties": "--broker", "absent.yaml": "absent.yaml: "} {
		_, err := scenario.Load(name, scenario.Overrides{})
		assert.ErrorContains(t, err, want, name)
	}
}

func TestSyntaxErrorsQuoteNoLine(t *testing.T) {
	_, err := scenario.Parse("s", "broker:\n  ssl.key.password: hunter2: x\n  b: [")
	assert.ErrorContains(t, err, "s:2: not valid YAML")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestDamageIsRefusedOrHarmless(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(everything)).Draw(t, "from")
		to := min(len(everything), from+rapid.IntRange(0, 20).Draw(t, "length"))
		s, err := scenario.Parse("s", everything[:from]+rapid.StringMatching(`[-:,&*!?|>#"'{}\[\]\n 0a<]{0,6}`).Draw(t, "damage")+everything[to:])
		if err == nil {
			assert.NotEmpty(t, s.Stage().Partitions)
		}
	})
}
