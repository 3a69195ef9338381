package zkmode

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/node/internal/zookeeper"
)

// A sound ensemble never commits this story, so no run can show that the checker would hear of it.
func TestAWriteOfTheOldControllerIsReportedThoughItsSuccessorHasWrittenNothing(t *testing.T) {
	var reported []event.Entry
	observer := NewObserver(new(config.DefaultBroker()), func(node int32, e event.Event) {
		if _, changed := e.(event.PartitionChanged); !changed {
			reported = append(reported, event.Entry{Node: node, Event: e})
		}
	})
	var zxid int64
	commit := func(broker int32, operations ...zookeeper.Operation) {
		zxid++
		observer.Committed(9, zookeeper.Change{Zxid: zxid, Session: int64(broker), Operations: operations})
	}
	elect := func(broker, epoch int32) {
		commit(broker, zookeeper.CreateEphemeral(controllerPath, encode(controllerNode{broker})), overwrite(epochPath, encode(epoch)))
	}
	state := overwrite(statePath("orders", 0), encode(stateNode{ControllerEpoch: 1, Leader: 1, ISR: []int32{1}}))

	elect(1, 1)
	commit(1, state)
	commit(1, state)
	elect(2, 2)
	commit(1, state)
	assert.Equal(t, []event.Entry{
		{Node: 1, Event: event.ControllerElected{Term: 1}}, {Node: 1, Event: event.ControllerWrote{Epoch: 1}},
		{Node: 2, Event: event.ControllerElected{Term: 2}}, {Node: 1, Event: event.ControllerWrote{Epoch: 1}},
	}, reported)
}

func TestAFailoverIsNoPreferredElection(t *testing.T) {
	before := event.PartitionChanged{Leader: 3, ISR: []int32{3, 2, 1}}
	assert.Equal(t, event.PreferredElection, electionOf(before, event.PartitionChanged{Leader: 2, ISR: []int32{3, 2, 1}}, 0))
	assert.Equal(t, event.CleanElection, electionOf(before, event.PartitionChanged{Leader: 2, ISR: []int32{3, 2}}, 0), "brokers 1 and 3 are lost")
}
