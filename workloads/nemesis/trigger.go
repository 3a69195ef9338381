package nemesis

import (
	"slices"

	"github.com/kafsim/kafsim/node/event"
)

// Trigger is a moment in the cluster's life that a fault can wait for. Each has
// a subject, and most a partition, which the fault's Target can name.
type Trigger string

// The triggers. Triggers describes them.
const (
	OnISRShrink        Trigger = "isr-shrink"
	OnISRAlone         Trigger = "isr-alone"
	OnISRExpand        Trigger = "isr-expand"
	OnLeaderChange     Trigger = "leader-change"
	OnControllerChange Trigger = "controller-change"
	OnFence            Trigger = "fence"
	OnRegister         Trigger = "register"
	OnTruncate         Trigger = "truncate"
	OnAppend           Trigger = "append"
	OnCommit           Trigger = "commit"
	OnRebalance        Trigger = "rebalance"
	OnPrepare          Trigger = "prepare"
	OnProposal         Trigger = "isr-proposal"
	OnStart            Trigger = "start"
)

// TriggerInfo describes a trigger.
type TriggerInfo struct {
	Trigger Trigger `json:"id"`
	About   string  `json:"description"`

	hasPartition bool
}

var triggers = []TriggerInfo{
	{OnISRShrink, "An ISR loses a member; the subject is that member.", true},
	{OnISRAlone, "An ISR shrinks to its leader; the subject is the leader.", true},
	{OnISRExpand, "An ISR gains a member; the subject is that member.", true},
	{OnLeaderChange, "A partition gets a new leader; the subject is that leader.", true},
	{OnControllerChange, "A controller becomes active; it is the subject.", false},
	{OnFence, "A broker is fenced; it is the subject.", false},
	{OnRegister, "A broker registers; it is the subject.", false},
	{OnTruncate, "A replica truncates its log; it is the subject.", true},
	{OnAppend, "A leader appends a batch; it is the subject.", true},
	{OnCommit, "A leader raises its high watermark; it is the subject.", true},
	{OnRebalance, "A group reaches a new generation; the subject is its coordinator.", true},
	{OnPrepare, "A transaction is decided, but has no markers yet; the subject is its coordinator.", true},
	{OnProposal, "A leader asks the controller to add or drop a replica, which is the subject.", true},
	{OnStart, "A node's process starts; it is the subject.", false},
}

// franticOnly reports whether only the profile Frantic draws the trigger.
func (t Trigger) franticOnly() bool { return t == OnProposal || t == OnStart }

// Triggers lists every trigger.
func Triggers() []TriggerInfo { return slices.Clone(triggers) }

func (t Trigger) info() (TriggerInfo, bool) {
	i := slices.IndexFunc(triggers, func(info TriggerInfo) bool { return info.Trigger == t })
	if i < 0 {
		return TriggerInfo{}, false
	}
	return triggers[i], true
}

// moment is one occurrence of a trigger.
type moment struct {
	trigger   Trigger
	subject   int32
	partition event.Partition
}

// momentsOf calls found for each trigger that the entry is an occurrence of.
// before is the state that a PartitionChanged replaces.
func momentsOf(entry event.Entry, before event.PartitionChanged, found func(moment)) {
	switch e := entry.Event.(type) {
	case event.Appended:
		if e.AsLeader {
			found(moment{OnAppend, entry.Node, e.Partition})
		}
	case event.WatermarkAdvanced:
		if e.AsLeader {
			found(moment{OnCommit, entry.Node, e.Partition})
		}
	case event.ISRProposed:
		found(moment{OnProposal, e.Replica, e.Partition})
	case event.NodeStarted:
		found(moment{trigger: OnStart, subject: entry.Node})
	case event.Truncated:
		found(moment{OnTruncate, entry.Node, e.Partition})
	case event.GroupRebalanced:
		found(moment{OnRebalance, entry.Node, e.Partition})
	case event.TransactionChanged:
		if e.State == event.TransactionPrepareCommit || e.State == event.TransactionPrepareAbort {
			found(moment{OnPrepare, entry.Node, e.Partition})
		}
	case event.ControllerElected:
		found(moment{trigger: OnControllerChange, subject: entry.Node})
	case event.BrokerFenced:
		found(moment{trigger: OnFence, subject: e.Broker})
	case event.BrokerRegistered:
		found(moment{trigger: OnRegister, subject: e.Broker})
	case event.PartitionChanged:
		if e.PartitionEpoch > 0 {
			momentsOfChange(before, e, found)
		}
	}
}

func momentsOfChange(before, after event.PartitionChanged, found func(moment)) {
	if after.Leader != before.Leader && after.Leader != event.NoLeader {
		found(moment{OnLeaderChange, after.Leader, after.Partition})
	}
	if len(after.ISR) == 1 && len(before.ISR) > 1 {
		found(moment{OnISRAlone, after.ISR[0], after.Partition})
	}
	for _, replica := range after.Replicas {
		switch was, is := slices.Contains(before.ISR, replica), slices.Contains(after.ISR, replica); {
		case was && !is:
			found(moment{OnISRShrink, replica, after.Partition})
		case is && !was:
			found(moment{OnISRExpand, replica, after.Partition})
		}
	}
}
