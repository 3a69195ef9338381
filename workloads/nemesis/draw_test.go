package nemesis_test

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

func fullStage() nemesis.Stage {
	nodes := []string{"node-1", "node-2", "node-3"}
	return nemesis.Stage{
		Brokers: nodes, Controllers: nodes, Clients: []string{"producer-1", "consumer-1"}, Racks: []string{"rack-1"},
		Partitions: []event.Partition{{Topic: "orders"}}, Growable: "orders", Groups: true, Transactions: true,
		Connector: true, Sites: []nemesis.Site{{Name: "B", Partitions: []event.Partition{{Topic: "A.orders"}}}},
	}
}

func TestDrawnFaultsCanBePlayedAndStored(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stage := fullStage()
		if rapid.Bool().Draw(t, "plain") {
			stage.Growable, stage.Groups, stage.Transactions = "", false, false
		}
		stage.ZooKeeper = rapid.Bool().Draw(t, "ZooKeeper")
		profile := nemesis.Profile{Severity: rapid.SampledFrom([]nemesis.Severity{nemesis.Default, nemesis.Frantic, nemesis.Harsh}).Draw(t, "severity")}
		duration := time.Duration(rapid.IntRange(1, 600).Draw(t, "seconds")) * time.Second
		schedule := nemesis.Draw(profile, stage, duration, rapid.Uint64().Draw(t, "seed"))
		for _, fault := range schedule {
			require.NoError(t, fault.Validate(stage), fault)
			require.Less(t, time.Duration(fault.At), duration)
		}
		stored, err := json.Marshal(schedule)
		require.NoError(t, err)
		var read nemesis.Schedule
		require.NoError(t, json.Unmarshal(stored, &read))
		require.Equal(t, schedule, read)
	})
}

func kindsDrawn(t *testing.T, profileText string) (kinds []nemesis.Kind) {
	profile, err := nemesis.ParseProfile(profileText)
	require.NoError(t, err)
	for seed := range uint64(200) {
		for _, fault := range nemesis.Draw(profile, fullStage(), time.Minute, seed) {
			if !slices.Contains(kinds, fault.Kind) {
				kinds = append(kinds, fault.Kind)
			}
		}
	}
	return kinds
}

func TestProfilesDrawTheirKindsAndNoOthers(t *testing.T) {
	var usual, harsh, frantic []nemesis.Kind
	for _, info := range nemesis.Kinds() {
		switch {
		case info.ZooKeeperOnly:
		case info.HarshOnly:
			harsh = append(harsh, info.Kind)
		case info.FranticOnly:
			frantic = append(frantic, info.Kind)
		default:
			usual = append(usual, info.Kind)
		}
	}
	assert.Empty(t, kindsDrawn(t, "none"))
	assert.ElementsMatch(t, usual, kindsDrawn(t, "default"))
	assert.ElementsMatch(t, slices.Concat(usual, harsh), kindsDrawn(t, "harsh"))
	assert.ElementsMatch(t, slices.Concat(usual, frantic), kindsDrawn(t, "frantic"))
	assert.ElementsMatch(t, []nemesis.Kind{nemesis.Clog, nemesis.BitRot}, kindsDrawn(t, "harsh:clog, bit-rot"))
	assert.ElementsMatch(t, usual, append(kindsDrawn(t, "default:-crash, -pause"), nemesis.Crash, nemesis.Pause))
}

func TestBadProfilesSayWhy(t *testing.T) {
	for text, reason := range map[string]string{
		"crash": "write default:crash", "mild": "use none, default, frantic or harsh", "none:crash": "takes no kinds",
		"default:bit-rot": "write harsh:bit-rot", "default:flood": `unknown kind of fault "flood"`,
	} {
		_, err := nemesis.ParseProfile(text)
		assert.ErrorContains(t, err, reason)
	}
}
