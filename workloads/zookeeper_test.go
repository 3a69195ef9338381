package workloads_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/workloads"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// recordWithZooKeeper runs a short queue, with sessions of 3 s, under those faults alone.
func recordWithZooKeeper(t *testing.T, seed uint64, schedule string) *workloads.Recording {
	s, err := scenario.Parse("test.yaml", `
extends: queue
cluster: {controller: zookeeper}
broker: {zookeeper.session.timeout.ms: 3000}
workload: {rate: 10, duration: 15s}
faults: none
schedule:`+schedule)
	require.NoError(t, err)
	return workloads.Record(s, seed, workloads.Schedule(s, seed))
}

type happening[E event.Event] struct {
	time  time.Duration
	node  int32
	event E
}

func allOf[E event.Event](r *workloads.Recording) (found []happening[E]) {
	for _, entry := range r.Events {
		if e, ok := entry.Event.(E); ok {
			found = append(found, happening[E]{entry.Time, entry.Node, e})
		}
	}
	return found
}

// succession returns the run's two controllers, and how the first learned of the second.
func succession(t *testing.T, r *workloads.Recording) (first, second happening[event.ControllerElected], fence happening[event.ControllerFenced]) {
	elections, fences := allOf[event.ControllerElected](r), allOf[event.ControllerFenced](r)
	require.Len(t, elections, 2)
	require.Len(t, fences, 1)
	first, second, fence = elections[0], elections[1], fences[0]
	require.NotEqual(t, first.node, second.node)
	require.Equal(t, first.event.Term+1, second.event.Term)
	require.Equal(t, first.node, fence.node)
	require.Greater(t, fence.time, second.time, "for a while there were two")
	return first, second, fence
}

// Its write is on the way when it falls asleep, and reaches ZooKeeper after it has been replaced.
func TestAPausedControllerThatOutsleptItsSessionStoresNothing(t *testing.T) {
	for seed := range uint64(3) {
		r := recordWithZooKeeper(t, seed, `
  - {at: 1s, kind: delay-request, target: controller, request: ZooKeeperWrite, for: 6s}
  - {at: 2s, kind: move-leader}
  - {at: 2500ms, kind: pause, target: controller, for: 8s}`)
		requireClean(t, r.Result)
		first, second, fence := succession(t, r)
		assert.Equal(t, event.FenceSession, fence.event.By)

		writes := slices.DeleteFunc(allOf[event.ZnodeWriteSent](r), func(w happening[event.ZnodeWriteSent]) bool {
			return w.node != first.node || w.time > fence.time
		})
		last := writes[len(writes)-1].event
		assert.False(t, slices.ContainsFunc(allOf[event.ZnodeWriteAnswered](r), func(a happening[event.ZnodeWriteAnswered]) bool {
			return a.event.Session == last.Session && a.event.Number == last.Number
		}), "it slept with a write open")
		for _, change := range allOf[event.PartitionChanged](r) {
			assert.True(t, change.time < second.time || change.node == second.node, "%+v", change)
		}
		registrations := allOf[event.BrokerRegistered](r)
		assert.Equal(t, first.node, registrations[len(registrations)-1].event.Broker, "it goes on as a plain broker")
	}
}

func TestBrokersRefuseTheRequestOfAPausedControllerOnceTheyKnowItsSuccessor(t *testing.T) {
	for seed := range uint64(3) {
		r := recordWithZooKeeper(t, seed, `
  - {at: 1s, kind: delay-request, target: controller, request: UpdateMetadata, for: 6s}
  - {at: 2s, kind: move-leader}
  - {at: 2500ms, kind: pause, target: controller, for: 8s}`)
		requireClean(t, r.Result)
		first, _, _ := succession(t, r)
		refusals := allOf[event.ControllerRefused](r)
		require.NotEmpty(t, refusals)
		assert.Equal(t, event.ControllerRefused{Controller: first.node, Epoch: 1, Known: 2}, refusals[0].event)
	}
}

// Here the session lives, so only the check of /controller_epoch stands in the way.
func TestZooKeeperRefusesTheWriteOfADeposedController(t *testing.T) {
	for seed := range uint64(3) {
		r := recordWithZooKeeper(t, seed, `
  - {at: 1s, kind: delay-request, target: controller, request: ZooKeeperWrite, for: 1s}
  - {at: 2s, kind: move-leader}
  - {at: 2100ms, kind: depose-controller}`)
		requireClean(t, r.Result)
		_, _, fence := succession(t, r)
		assert.Equal(t, event.FenceEpoch, fence.event.By)
		assert.Empty(t, allOf[event.BrokerFenced](r), "no session ended")
	}
}

func TestABrokerThatRestartsWithinItsSessionExitsUntilThatHasExpired(t *testing.T) {
	r := recordWithZooKeeper(t, 1, `
  - {at: 2s, kind: crash, target: node-2, for: 100ms}`)
	requireClean(t, r.Result)
	stops, ends := allOf[event.NodeStopped](r), allOf[event.SessionEnded](r)
	require.Greater(t, len(stops), 1)
	require.EqualValues(t, 2, ends[0].event.Broker)
	for _, stop := range stops[1:] {
		assert.Equal(t, "/brokers/ids/2 belongs to another session", stop.event.Reason)
		assert.Less(t, stop.time, ends[0].time)
	}
}

func TestTheLastOfTheISRLosesItsDiskForAll(t *testing.T) {
	r := recordWithZooKeeper(t, 1, `
  - {at: 1s, kind: stop, target: "node-2, node-3", for: 6s}
  - {at: 6s, kind: disk-replace, target: node-1, for: 4s}`)
	require.NotEmpty(t, r.Findings)
	loss := r.Findings[0]
	assert.EqualValues(t, checker.LostWrite, loss.Kind)
	assert.Equal(t, []string{"cluster.controller=kraft"}, loss.Advice)
	assert.Regexp(t, "the ISR shrank to node-1.*node-1 came back with less data.*node-1 took over", strings.Join(loss.Story, " "))
}

func TestEachProgramIsCleanInZooKeeperMode(t *testing.T) {
	for _, name := range []string{"zookeeper", "group", "zookeeper-exactly-once", "compaction"} {
		s, err := scenario.Load(name, scenario.Overrides{
			Sets: []string{"cluster.controller=zookeeper", "workload.rate=10"}, Duration: "30s", Faults: "default:-power-loss,-disk-replace",
		})
		require.NoError(t, err)
		result := runSeed(s, 1)
		requireClean(t, result)
		assert.Equal(t, result.Trace, runSeed(s, 1).Trace, name)
	}
}
