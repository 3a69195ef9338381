package event

// The events in this file happen only in ZooKeeper mode.

// EnsembleElected says that the node became the leader of the ZooKeeper ensemble.
type EnsembleElected struct{ Term int64 }

// SessionEnded says that ZooKeeper ended a session, and deleted its ephemeral nodes.
type SessionEnded struct {
	Session int64
	Broker  int32 // that had registered in it, or NoLeader
	Expired bool  // otherwise its client closed it
}

// ZnodeWriteSent says that a client sent ZooKeeper operations to apply all together, or not at all.
// Each attempt is a write of its own. One that is never answered may or may not have been applied.
type ZnodeWriteSent struct {
	Session    int64
	Number     int32 // rises with each request of the session
	Operations []ZnodeOperation
}

// ZnodeWriteAnswered gives the outcome of the ZnodeWriteSent with that session and number.
type ZnodeWriteAnswered struct {
	Session  int64
	Number   int32
	Zxid     int64        // its place among all of the ensemble's transactions
	Refusal  ZnodeRefusal // empty if it was applied
	Refused  int          // the operation that Refusal is about
	Versions []int32      // if it was applied: what each ZnodeSet left, by operation
}

// ZnodeOperation is one part of a write.
type ZnodeOperation struct {
	Action  ZnodeAction
	Path    string
	Version int32 // that the node must have, or AnyVersion; a creation has none
}

// AnyVersion makes an operation unconditional.
const AnyVersion int32 = -1

// ZnodeAction is what an operation does to its node.
type ZnodeAction string

// The actions.
const (
	ZnodeCreate          ZnodeAction = "create"
	ZnodeCreateEphemeral ZnodeAction = "create ephemeral"
	ZnodeSet             ZnodeAction = "set"
	ZnodeDelete          ZnodeAction = "delete"
	ZnodeCheck           ZnodeAction = "check"
)

// ZnodeRefusal is why ZooKeeper did not apply a write.
type ZnodeRefusal string

// The refusals.
const (
	ZnodeMissing    ZnodeRefusal = "no node" // for a creation, no parent
	ZnodeExists     ZnodeRefusal = "node exists"
	ZnodeBadVersion ZnodeRefusal = "bad version"
	ZnodeNotEmpty   ZnodeRefusal = "node has children"
	ZnodeChildless  ZnodeRefusal = "parent is ephemeral"
)

// ControllerWrote says that ZooKeeper took a partition's state from the node, in
// the name of a controller epoch. It is left out while both stay the same and nobody is elected.
type ControllerWrote struct{ Epoch int32 }

// ControllerObeyed says that a broker acted on a controller's request. It is
// left out while the controller and its epoch stay the same.
type ControllerObeyed struct {
	Controller int32
	Epoch      int32
}

// ControllerFenced says that the node took itself for the controller, and learned otherwise.
type ControllerFenced struct {
	Epoch int32
	By    Fence
}

// Fence is what stopped a deposed controller.
type Fence string

// The fences.
const (
	FenceSession Fence = "its session had expired"
	FenceZnode   Fence = "/controller was no longer its own"
	FenceEpoch   Fence = "ZooKeeper refused its write, since /controller_epoch had moved on"
)

// ControllerRefused says that a broker refused a request, because it knew of a later controller epoch.
type ControllerRefused struct {
	Controller int32
	Epoch      int32
	Known      int32
}

func (EnsembleElected) event()    {}
func (SessionEnded) event()       {}
func (ZnodeWriteSent) event()     {}
func (ZnodeWriteAnswered) event() {}
func (ControllerWrote) event()    {}
func (ControllerObeyed) event()   {}
func (ControllerFenced) event()   {}
func (ControllerRefused) event()  {}
