// Package journal puts what happened in a run into words.
package journal

import (
	"fmt"
	"strings"

	"github.com/kafsim/kafsim/node/event"
)

// Event says what a node did, as a clause without its subject.
func Event(e event.Event) string {
	for _, describe := range []func(event.Event) string{ofReplica, ofNode, ofCoordinator, ofZooKeeper} {
		if text := describe(e); text != "" {
			return text
		}
	}
	return strings.TrimPrefix(fmt.Sprintf("%T %+v", e, e), "event.")
}

func ofReplica(e event.Event) string {
	switch e := e.(type) {
	case event.LogOpened:
		text := fmt.Sprintf("opens its log of %v, which ends before offset %d", e.Partition, e.EndOffset)
		if e.EndOffset == 0 {
			text = fmt.Sprintf("opens its log of %v, which is empty", e.Partition)
		}
		return text + when(e.TornBytes > 0, fmt.Sprintf(", having cut off %d torn bytes", e.TornBytes))
	case event.BecameLeader:
		return fmt.Sprintf("leads %v in epoch %d, from offset %d", e.Partition, e.Epoch, e.EndOffset)
	case event.BecameFollower:
		if e.Leader == event.NoLeader {
			return fmt.Sprintf("learns that %v has no leader in epoch %d", e.Partition, e.Epoch)
		}
		return fmt.Sprintf("follows %s for %v in epoch %d", Node(e.Leader), e.Partition, e.Epoch)
	case event.ISRProposed:
		if e.Joins {
			return fmt.Sprintf("asks that %s join the ISR of %v", Node(e.Replica), e.Partition)
		}
		return fmt.Sprintf("asks that %s leave the ISR of %v", Node(e.Replica), e.Partition)
	case event.Produced:
		return ofProduce(e)
	case event.Appended:
		verb := "copies"
		if e.AsLeader {
			verb = "appends"
		}
		return fmt.Sprintf("%s %s of %v, epoch %d", verb, Offsets(e.BaseOffset, e.LastOffset), e.Partition, e.Epoch)
	case event.WatermarkAdvanced:
		return fmt.Sprintf("raises its high watermark of %v to %d", e.Partition, e.Offset) + when(e.AsLeader, ", as leader")
	case event.Truncated:
		if e.To >= e.From {
			return fmt.Sprintf("finds nothing to truncate in %v", e.Partition)
		}
		return fmt.Sprintf("truncates %v, dropping %s", e.Partition, Offsets(e.To, e.From-1))
	case event.LogRestarted:
		return fmt.Sprintf("drops its log of %v, to go on at offset %d", e.Partition, e.Offset)
	case event.LogTrimmed:
		return fmt.Sprintf("deletes %v below offset %d (%s)", e.Partition, e.StartOffset, e.Reason)
	case event.LogCompacted:
		return fmt.Sprintf("compacts %v below offset %d, removing %d records", e.Partition, e.EndOffset, e.RecordsRemoved) +
			when(e.TombstonesRemoved > 0, fmt.Sprintf(", %d of them expired tombstones", e.TombstonesRemoved))
	case event.MarkerWritten:
		marker := "an abort"
		if e.Commit {
			marker = "a commit"
		}
		return fmt.Sprintf("writes %s marker at offset %d of %v", marker, e.Offset, e.Partition)
	}
	return ""
}

func ofProduce(e event.Produced) string {
	batch := fmt.Sprintf("the batch for %v in %s's request %d", e.Partition, e.Client, e.CorrelationID)
	switch {
	case e.ErrorCode != 0:
		return fmt.Sprintf("refuses %s: %s", batch, Error(e.ErrorCode))
	case e.Duplicate:
		return fmt.Sprintf("recognises %s as a retry of offset %d", batch, e.Offset)
	}
	return fmt.Sprintf("takes %s at offset %d", batch, e.Offset)
}

func ofNode(e event.Event) string {
	switch e := e.(type) {
	case event.NodeStarted:
		return "starts"
	case event.NodeStopped:
		if e.Clean {
			return "stops cleanly"
		}
		return "dies" + when(e.Reason != "", ": "+e.Reason)
	case event.ControllerElected:
		return fmt.Sprintf("becomes the active controller in term %d", e.Term)
	case event.BrokerRegistered:
		return fmt.Sprintf("registers %s with broker epoch %d", Node(e.Broker), e.Epoch) + when(!e.Clean && !e.Ephemeral, ", without proof of a clean shutdown")
	case event.BrokerFenced:
		return "fences " + Node(e.Broker)
	case event.BrokerUnfenced:
		return "unfences " + Node(e.Broker)
	case event.TopicDeleted:
		return "deletes the topic " + e.Topic
	case event.PartitionChanged:
		return ofPartition(e)
	}
	return ""
}

func ofPartition(e event.PartitionChanged) string {
	sets := "in sync (ISR): " + Nodes(e.ISR) + when(len(e.ELR) > 0, "; eligible to lead (ELR): "+Nodes(e.ELR))
	switch {
	case e.Leader == event.NoLeader:
		return fmt.Sprintf("leaves %v without a leader; %s", e.Partition, sets)
	case e.Election != event.NoElection:
		return fmt.Sprintf("elects %s to lead %v in epoch %d (%s election); %s", Node(e.Leader), e.Partition, e.LeaderEpoch, e.Election, sets)
	}
	return fmt.Sprintf("updates %v; %s", e.Partition, sets)
}

func ofCoordinator(e event.Event) string {
	switch e := e.(type) {
	case event.CoordinatorLoaded:
		return fmt.Sprintf("has loaded %v, and coordinates it in epoch %d", e.Partition, e.Epoch)
	case event.GroupRebalanced:
		return fmt.Sprintf("takes group %s to generation %d, with %d member", e.Group, e.Generation, e.Members) + when(e.Members != 1, "s")
	case event.MemberExpired:
		return fmt.Sprintf("drops %s from group %s", e.Client, e.Group)
	case event.OffsetsExpired:
		return fmt.Sprintf("forgets the position of group %s, whose offsets have expired in %s", e.Group, partitions(e.Partitions))
	case event.OffsetsStaged:
		return fmt.Sprintf("takes offsets of group %s into the open transaction of %s", e.Group, e.TransactionalID)
	case event.TransactionChanged:
		text := fmt.Sprintf("moves transactional id %s to %s, producer epoch %d", e.TransactionalID, e.State, e.ProducerEpoch)
		return text + when(e.Client != "", ", asked by "+e.Client)
	}
	return ""
}
func partitions(list []event.Partition) string {
	if len(list) == 1 {
		return list[0].String()
	}
	return fmt.Sprintf("%d partitions", len(list))
}
