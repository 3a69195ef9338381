package tap

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

const offsetFetchVersionBatched = 8

type group struct {
	id            history.GroupID
	partitions    map[history.PartitionID]bool // that it has committed in
	transactional bool
	mayExpire     bool // a client has asked to delete offsets, which can take effect at any later time
}

// standing says whether a broker may be answering for groups that it has lost.
type standing struct {
	leads       map[int32]int32 // the epoch in which it leads each partition of the offsets topic
	deposed     map[int32]bool  // those of them that the controller has given a later epoch
	staleLastAt time.Duration
}

func (t *Tap) group(name string) *group {
	g := t.groups[name]
	if g == nil {
		t.afford(&t.notesLeft, 1+len(name)/noteBytes)
		g = &group{id: t.recorder.Group(name, 0), partitions: map[history.PartitionID]bool{}}
		t.groups[name] = g
	}
	return g
}

// appendOffset leaves out a topic whose name had an earlier life, since groups keep offsets by name.
func (c *Connection) appendOffset(offsets []history.Offset, topic string, id [16]byte, index int32, offset int64) []history.Offset {
	if p := c.tap.find(c.broker, topic, id, index); p != nil && !p.topic.reused && !p.topic.deleted {
		return append(offsets, history.Offset{Partition: p.id, Offset: offset})
	}
	return offsets
}

func (c *Connection) commitOffsets(clientID string, request *kmsg.OffsetCommitRequest) func(kmsg.Response) {
	var offsets []history.Offset
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			offsets = c.appendOffset(offsets, topic.Topic, topic.TopicID, p.Partition, p.Offset)
		}
	}
	if len(offsets) == 0 || !c.tap.afford(&c.tap.notesLeft, len(offsets)) {
		return nil
	}
	return c.tap.commit(c.process(committer, clientID), request.Group, offsets, func(response kmsg.Response) bool {
		return !slices.ContainsFunc(response.(*kmsg.OffsetCommitResponse).Topics, func(topic kmsg.OffsetCommitResponseTopic) bool {
			return slices.ContainsFunc(topic.Partitions, func(p kmsg.OffsetCommitResponseTopicPartition) bool { return p.ErrorCode != 0 })
		})
	})
}

func (c *Connection) commitInTransaction(clientID string, request *kmsg.TxnOffsetCommitRequest) func(kmsg.Response) {
	t := c.tap
	var offsets []history.Offset
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			offsets = c.appendOffset(offsets, topic.Topic, topic.TopicID, p.Partition, p.Offset)
		}
	}
	if len(offsets) == 0 || !t.afford(&t.notesLeft, len(offsets)) {
		return nil
	}
	sender := c.producer(producerKey{request.ProducerID, request.ProducerEpoch}, clientID)
	t.join(sender)
	t.group(request.Group).transactional = true
	return t.commit(sender.process, request.Group, offsets, func(response kmsg.Response) bool {
		return !slices.ContainsFunc(response.(*kmsg.TxnOffsetCommitResponse).Topics, func(topic kmsg.TxnOffsetCommitResponseTopic) bool {
			return slices.ContainsFunc(topic.Partitions, func(p kmsg.TxnOffsetCommitResponseTopicPartition) bool { return p.ErrorCode != 0 })
		})
	})
}

// commit records each attempt as a commit of its own. One with any error is unknown.
func (t *Tap) commit(process history.Process, name string, offsets []history.Offset, succeeded func(kmsg.Response) bool) func(kmsg.Response) {
	g := t.group(name)
	for _, offset := range offsets {
		if !g.partitions[offset.Partition] && g.mayExpire {
			t.recorder.OffsetsExpired(g.id, offset.Partition)
		}
		g.partitions[offset.Partition] = true
	}
	commit := t.recorder.CommitOffsets(process, g.id, offsets...)
	return func(response kmsg.Response) {
		if response != nil && succeeded(response) {
			t.recorder.CommitEnded(commit, history.OK, "")
		} else {
			t.recorder.CommitEnded(commit, history.Info, "it was refused or not answered")
		}
	}
}

func (c *Connection) fetchOffsets(clientID string, request *kmsg.OffsetFetchRequest) func(kmsg.Response) {
	t := c.tap
	invoked := t.recorder.Now()
	return func(response kmsg.Response) {
		standing := t.standings[c.broker.ID()]
		if response == nil || len(standing.deposed) > 0 || standing.staleLastAt >= invoked.Time {
			return
		}
		for name, offsets := range c.offsetsIn(request, response.(*kmsg.OffsetFetchResponse)) {
			if g := t.groups[name]; g != nil && (request.RequireStable || !g.transactional) && t.afford(&t.notesLeft, len(offsets)) {
				t.recorder.FetchOffsets(c.process(committer, clientID), invoked, g.id, c.broker.ID(), offsets...)
			}
		}
	}
}

// offsetsIn returns, by group, the offsets that an answer gives without an error.
func (c *Connection) offsetsIn(request *kmsg.OffsetFetchRequest, response *kmsg.OffsetFetchResponse) map[string][]history.Offset {
	found := map[string][]history.Offset{}
	add := func(group, topic string, id [16]byte, index int32, offset int64, failed bool) {
		if offsets := c.appendOffset(found[group], topic, id, index, offset); !failed && len(offsets) > 0 {
			found[group] = offsets
		}
	}
	if request.Version < offsetFetchVersionBatched {
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				add(request.Group, topic.Topic, [16]byte{}, p.Partition, p.Offset, response.ErrorCode|p.ErrorCode != 0)
			}
		}
	}
	for _, g := range response.Groups {
		for _, topic := range g.Topics {
			for _, p := range topic.Partitions {
				add(g.Group, topic.Topic, topic.TopicID, p.Partition, p.Offset, g.ErrorCode|p.ErrorCode != 0)
			}
		}
	}
	return found
}

// expire records that the groups' offsets may be gone from now on.
func (t *Tap) expire(names ...string) {
	for _, name := range names {
		if g := t.groups[name]; g != nil && !g.mayExpire {
			g.mayExpire = true
			t.recorder.OffsetsExpired(g.id, slices.Sorted(maps.Keys(g.partitions))...)
		}
	}
}

func (t *Tap) observeCoordinators(entry event.Entry) {
	own := t.standings[entry.Node]
	switch e := entry.Event.(type) {
	case event.OffsetsExpired:
		t.expire(e.Group)
	case event.PartitionChanged:
		for broker, s := range t.standings {
			if epoch, leads := s.leads[e.Partition.Index]; leads && e.Partition.Topic == event.OffsetsTopic && e.Leader != broker && e.LeaderEpoch > epoch {
				s.deposed[e.Partition.Index] = true
			}
		}
	case event.BecameLeader:
		if e.Partition.Topic == event.OffsetsTopic {
			own.resign(e.Partition.Index, entry.Time)
			own.leads[e.Partition.Index] = e.Epoch
		}
	case event.BecameFollower:
		if e.Partition.Topic == event.OffsetsTopic {
			own.resign(e.Partition.Index, entry.Time)
		}
	case event.NodeStopped:
		for index := range own.leads {
			own.resign(index, entry.Time)
		}
	}
}

func (s *standing) resign(index int32, now time.Duration) {
	if s.deposed[index] {
		s.staleLastAt = now
	}
	delete(s.leads, index)
	delete(s.deposed, index)
}
