package group

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/assign"
	"github.com/kafsim/kafsim/internal/defect"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/internal/coordinator"
	"github.com/kafsim/kafsim/node/internal/log"
	"github.com/kafsim/kafsim/node/internal/metadata"
)

const (
	commitVersionEpochs       = 9
	commitVersionByID         = 10
	txnCommitVersionAbortable = 4
	txnCommitVersionEpochs    = 6 // also names topics by id

	defaultRetention = -1
)

// commit is an OffsetCommit or a TxnOffsetCommit request.
type commit struct {
	groupID     string
	memberID    string
	instanceID  *string
	generation  int32                    // or member epoch; negative without membership
	transaction *coordinator.Transaction // nil for a plain commit
	knowsEpochs bool                     // its version has the errors of KIP-848
	byID        bool
	entries     []commitEntry // for the partitions that exist
}

type commitEntry struct {
	partition assign.Partition
	value     kmsg.OffsetCommitValue
	code      *int16 // its place in the response
}

func (c *commit) transactional() bool { return c.transaction != nil }

func (c *commit) anonymous() bool { return c.generation < 0 && c.memberID == "" && c.instanceID == nil }

// OffsetCommit stores offsets.
func (c *Coordinator) OffsetCommit(caller Caller, request *kmsg.OffsetCommitRequest) {
	commit := &commit{
		groupID: request.Group, memberID: request.MemberID, instanceID: request.InstanceID, generation: request.Generation,
		knowsEpochs: request.Version >= commitVersionEpochs, byID: request.Version >= commitVersionByID,
	}
	response := &kmsg.OffsetCommitResponse{}
	for _, topic := range request.Topics {
		answers := make([]kmsg.OffsetCommitResponseTopicPartition, len(topic.Partitions))
		for i, p := range topic.Partitions {
			value := c.offsetValue(p.Offset, p.LeaderEpoch, p.Metadata, request.RetentionTimeMillis)
			answers[i].Partition = p.Partition
			commit.add(c.host.Image, topic.Topic, topic.TopicID, p.Partition, value, &answers[i].ErrorCode)
		}
		response.Topics = append(response.Topics, kmsg.OffsetCommitResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: answers})
	}
	c.store(commit, func() { caller.Reply(response) })
}

// Verify makes sure that a partition of __consumer_offsets is part of a transaction (KIP-890).
type Verify func(partition int32, done func(log.Guard, *kerr.Error))

// TxnOffsetCommit stores offsets that count only once their transaction commits.
func (c *Coordinator) TxnOffsetCommit(caller Caller, request *kmsg.TxnOffsetCommitRequest, verify Verify) {
	recent := request.Version >= txnCommitVersionEpochs
	commit := &commit{
		groupID: request.Group, memberID: request.MemberID, instanceID: request.InstanceID, generation: request.Generation,
		transaction: &coordinator.Transaction{ProducerID: request.ProducerID, ProducerEpoch: request.ProducerEpoch}, knowsEpochs: recent, byID: recent,
	}
	response := &kmsg.TxnOffsetCommitResponse{}
	for _, topic := range request.Topics {
		answers := make([]kmsg.TxnOffsetCommitResponseTopicPartition, len(topic.Partitions))
		for i, p := range topic.Partitions {
			answers[i].Partition = p.Partition
			commit.add(c.host.Image, topic.Topic, topic.TopicID, p.Partition, c.offsetValue(p.Offset, p.LeaderEpoch, p.Metadata, defaultRetention), &answers[i].ErrorCode)
		}
		response.Topics = append(response.Topics, kmsg.TxnOffsetCommitResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID, Partitions: answers})
	}
	reply := func() { caller.Reply(response) }
	s, err := c.findNamed(request.Group)
	if err != nil || len(commit.entries) == 0 {
		commit.conclude(err, reply)
		return
	}
	verify(s.log.Partition().Index, func(guard log.Guard, err *kerr.Error) {
		if err == kerr.TransactionAbortable && request.Version < txnCommitVersionAbortable {
			err = kerr.InvalidTxnState
		}
		if commit.transaction.Guard = guard; err != nil {
			commit.conclude(forClient(err), reply)
		} else {
			c.store(commit, reply)
		}
	})
}

// CompleteTransaction appends a marker to a partition of __consumer_offsets, and calls done once that is committed.
func (c *Coordinator) CompleteTransaction(partition int32, marker record.Marker, transactionVersion int8, done func(*kerr.Error)) {
	s, err := c.runtime.At(partition)
	if err == nil {
		err = forClient(s.log.AppendMarker(marker, transactionVersion))
	}
	if err != nil {
		done(err)
		return
	}
	s.endTransaction(marker.ProducerID, marker.Commit)
	s.settle(nil, done)
}

func (c *Coordinator) offsetValue(offset int64, leaderEpoch int32, text *string, retentionMillis int64) kmsg.OffsetCommitValue {
	value := kmsg.OffsetCommitValue{
		Version: offsetVersion, Offset: offset, LeaderEpoch: leaderEpoch, Metadata: orEmpty(text),
		CommitTimestamp: c.host.Process.WallMillis(), ExpireTimestamp: noTime,
	}
	if retentionMillis != defaultRetention {
		value.Version, value.ExpireTimestamp = offsetVersionWithExpiry, value.CommitTimestamp+retentionMillis
	}
	return value
}

func (c *commit) add(image *metadata.Image, name string, id metadata.TopicID, index int32, value kmsg.OffsetCommitValue, code *int16) {
	topic := image.Topic(name)
	if c.byID {
		topic = image.TopicByID(id)
	}
	switch {
	case topic == nil && c.byID:
		*code = kerr.UnknownTopicID.Code
	case topic.Partition(index) == nil:
		*code = kerr.UnknownTopicOrPartition.Code
	default:
		if value.Version == offsetVersion {
			value.TopicID = topic.ID
		}
		c.entries = append(c.entries, commitEntry{assign.Partition{Topic: topic.Name, Index: index}, value, code})
	}
}

func (c *Coordinator) store(commit *commit, reply func()) {
	if len(commit.entries) == 0 {
		reply()
		return
	}
	decide(c.runtime.Find, commit.groupID, func(s *shard) *kerr.Error { return s.store(commit) }, func(err *kerr.Error) { commit.conclude(err, reply) })
}

// conclude gives every partition the error, if there is one, and replies.
func (c *commit) conclude(err *kerr.Error, reply func()) {
	if !c.knowsEpochs && (err == kerr.GroupIDNotFound || err == kerr.StaleMemberEpoch) {
		err = kerr.IllegalGeneration
	}
	if err != nil {
		for _, entry := range c.entries {
			*entry.code = err.Code
		}
	}
	reply()
}

func (s *shard) store(commit *commit) *kerr.Error {
	if s.groups[commit.groupID] == nil && commit.generation >= 0 {
		return kerr.GroupIDNotFound
	}
	g := s.ensure(commit.groupID)
	defer g.dropIfBlank()
	if err := g.admitCommit(commit); err != nil {
		return err
	}
	records := make([]record.Record, 0, len(commit.entries))
	for _, entry := range commit.entries {
		if len(entry.value.Metadata) > int(s.host.Config.MetadataBytesMax) {
			*entry.code = kerr.OffsetMetadataTooLarge.Code
		} else {
			records = append(records, record.Record{Key: offsetKey(g.id, entry.partition), Value: entry.value.AppendTo(make([]byte, 0, 48))})
		}
	}
	if err := s.writeFor(commit.transaction, records); err != nil {
		return err
	}
	producerID := int64(record.NoProducerID)
	if commit.transactional() {
		producerID = commit.transaction.ProducerID
	}
	for _, entry := range commit.entries {
		if *entry.code == 0 {
			g.putOffset(entry.partition, entry.value, producerID)
		}
	}
	return nil
}

func (g *group) admitCommit(commit *commit) *kerr.Error {
	if commit.transactional() && defect.TxnCommitUnfenced.In(g.shard.host.Process) {
		return nil
	}
	if g.consumer != nil {
		return g.consumer.admitCommit(commit)
	}
	return g.classic.admitCommit(commit)
}
