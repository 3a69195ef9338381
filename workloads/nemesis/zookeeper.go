package nemesis

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/kafsim/kafsim/node"
)

// The words of a Target that only ZooKeeper mode has.
const (
	allZooKeeper        = "zookeeper"
	roleZooKeeperLeader = "zookeeper-leader"
)

// The requests to ZooKeeper that a fault can hold back. Every write is a multi.
const (
	zooKeeperWrite = "ZooKeeperWrite"
	zooKeeperRead  = "ZooKeeperRead"
	zooKeeperPing  = "ZooKeeperPing"
)

// zooKeeperCodes returns the operation codes that a request's name stands for, or nil if it is none of ZooKeeper's.
func zooKeeperCodes(request string) []uint32 {
	switch {
	case strings.EqualFold(request, zooKeeperWrite):
		return []uint32{14}
	case strings.EqualFold(request, zooKeeperRead):
		return []uint32{3, 4, 8} // exists, getData and getChildren
	case strings.EqualFold(request, zooKeeperPing):
		return []uint32{11}
	default:
		return nil
	}
}

func matchesZooKeeper(codes []uint32) func(written []byte) bool {
	const codeEnd = 12 // after the size of the frame and the request's number
	return func(written []byte) bool {
		return len(written) >= codeEnd && slices.Contains(codes, binary.BigEndian.Uint32(written[codeEnd-4:]))
	}
}

// ports lists those that a network fault strikes, one after the other. Zero is all.
// In ZooKeeper mode the controller listener stands for both of the ensemble's.
func (a *action) ports() []int {
	switch zooKeeper := a.setting.Stage.ZooKeeper; {
	case zooKeeperCodes(a.fault.Request) != nil:
		return []int{node.ZooKeeperPort}
	case a.fault.Listener == ControllerListener && zooKeeper && a.fault.Request == "":
		return []int{node.ZooKeeperPort, node.ControllerPort}
	case a.fault.Listener == ControllerListener:
		return []int{node.ControllerPort}
	case a.fault.Listener == DataListener:
		return []int{node.DataPort}
	case zooKeeper && a.fault.Request != "": // on ZooKeeper's port, other bytes could pass for a Kafka request
		return []int{node.DataPort}
	default:
		return []int{0}
	}
}

// lanesFor returns what stands for a lane in the stage's mode.
func (s Stage) lanesFor(l lane) []lane {
	switch {
	case !s.ZooKeeper:
		return []lane{l}
	case l.listener == ControllerListener:
		return []lane{{request: "LeaderAndIsr"}, {request: "UpdateMetadata"}, {request: zooKeeperWrite}}
	case l.request == "BrokerHeartbeat":
		return []lane{{request: zooKeeperPing}}
	case l.request == "BrokerRegistration":
		return []lane{{request: zooKeeperRead}}
	case l.request == "ConsumerGroupHeartbeat":
		return nil
	default:
		return []lane{l}
	}
}

func (s Stage) inMode(lanes []lane) (adapted []lane) {
	for _, l := range lanes {
		adapted = append(adapted, s.lanesFor(l)...)
	}
	return adapted
}

// ensembleTargets lists what a drawn fault may strike of ZooKeeper, besides its servers one by one.
func (s Stage) ensembleTargets() []Target {
	if !s.ZooKeeper {
		return nil
	}
	return []Target{roleZooKeeperLeader, roleZooKeeperLeader, allZooKeeper, roleController}
}
