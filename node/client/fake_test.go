package client_test

import (
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

const (
	topic = "orders"
	port  = 9092
)

// fake is a cluster of three brokers over one shared log for each partition.
type fake struct {
	t       require.TestingT
	world   *sim.World
	network *netsim.Network
	host    *client.Host
	brokers []*fakeBroker
	topicID [16]byte
	logs    []*fakeLog
	codecs  record.Codecs

	onProduce  func(record.Batch) mishap
	onMetadata func(*kmsg.MetadataResponse)
	attempts   []record.Batch // every batch that reached a broker
	fetches    []*kmsg.FetchRequest
	metadata   int // requests so far
	producers  int64
}

// mishap is what goes wrong with one produced batch.
type mishap struct {
	written bool // it is appended all the same
	refusal *kerr.Error
	hangUp  bool
	silent  bool
	delay   time.Duration // of the response
}

type fakeBroker struct {
	*fake
	id       int32
	process  *sim.Process
	server   *wire.Server
	sessions map[int32][]kmsg.FetchRequestTopicPartition
	parked   []func()
}

type fakeLog struct {
	leader, epoch int32
	start         int64
	batches       []record.Batch
}

func newFake(t require.TestingT, seed uint64, partitions int) *fake {
	world := sim.NewWorld(seed)
	f := &fake{t: t, world: world, network: netsim.New(world, netsim.Datacenter()), topicID: [16]byte{1}}
	f.host = &client.Host{Process: world.NewMachine("app", "a").Start("app"), Network: f.network}
	for id := range int32(3) {
		f.brokers = append(f.brokers, f.startBroker(id))
		f.host.Bootstrap = append(f.host.Bootstrap, netsim.Address{Host: hostName(id), Port: port})
	}
	for index := range partitions {
		f.logs = append(f.logs, &fakeLog{leader: int32(index % 3)})
	}
	return f
}

func hostName(id int32) string { return "broker" + strconv.Itoa(int(id)) }

func (f *fake) startBroker(id int32) *fakeBroker {
	b := &fakeBroker{fake: f, id: id, process: f.world.NewMachine(hostName(id), "a").Start("broker")}
	b.sessions = map[int32][]kmsg.FetchRequestTopicPartition{}
	b.server = wire.NewServer(b.process, f.network, wire.ServerOptions{Port: port, RequestSizeMax: 1 << 24})
	wire.Handle(b.server, 0, 13, b.describe)
	wire.Handle(b.server, 3, 13, b.produce)
	wire.Handle(b.server, 4, 18, b.fetch)
	wire.Handle(b.server, 1, 10, b.listOffsets)
	wire.Handle(b.server, 2, 4, b.endOfEpoch)
	wire.Handle(b.server, 0, 5, func(call *wire.Call, _ *kmsg.InitProducerIDRequest) {
		f.producers++
		call.Reply(&kmsg.InitProducerIDResponse{ProducerID: f.producers})
	})
	b.server.Listen()
	return b
}

// run runs the program as a task, to its end.
func (f *fake) run(program func()) {
	defer f.world.Close()
	finished := false
	f.host.Process.Go(func() {
		program()
		finished = true
	})
	for !finished && f.world.Now() < 24*time.Hour && f.world.NextEventTime() != sim.Never {
		f.world.Step()
	}
	require.True(f.t, finished, "the program is stuck")
}

func (f *fake) sleep(d time.Duration) { f.host.Process.Sleep(d) }

// timed returns how long the step took.
func (f *fake) timed(step func()) time.Duration {
	start := f.world.Now()
	step()
	return f.world.Now() - start
}

// script has the next batches meet these mishaps.
func (f *fake) script(mishaps ...mishap) {
	f.onProduce = func(record.Batch) (next mishap) {
		if len(mishaps) > 0 {
			next, mishaps = mishaps[0], mishaps[1:]
		}
		return next
	}
}

// elect gives a partition a new leader, whose log ends at or before end.
func (f *fake) elect(index int, leader int32, end int64) {
	log := f.logs[index]
	log.leader, log.epoch = leader, log.epoch+1
	log.batches = slices.DeleteFunc(log.batches, func(batch record.Batch) bool { return batch.LastOffset() >= end })
	f.wakeFetches()
}

// write appends one batch of the values.
func (f *fake) write(index int, values ...string) record.Batch {
	var builder record.Builder
	for _, value := range values {
		builder.Append(record.Record{Timestamp: f.host.Process.WallMillis(), Value: []byte(value)})
	}
	return f.append(f.logs[index], builder.Build())
}

func (f *fake) append(log *fakeLog, batch record.Batch) record.Batch {
	batch = slices.Clone(batch)
	batch.SetBaseOffset(log.end())
	batch.SetLeaderEpoch(log.epoch)
	log.batches = append(log.batches, batch)
	f.wakeFetches()
	return batch
}

func (f *fake) wakeFetches() {
	for _, b := range f.brokers {
		for _, retry := range b.parked {
			b.process.After(0, retry)
		}
		b.parked = nil
	}
}

// values lists what a partition holds.
func (f *fake) values(index int) (values []string) {
	for _, batch := range f.logs[index].batches {
		for records := f.codecs.Records(batch); records.Next(); {
			values = append(values, string(records.Record.Value))
		}
	}
	return values
}

func (l *fakeLog) end() int64 {
	if len(l.batches) == 0 {
		return l.start
	}
	return l.batches[len(l.batches)-1].LastOffset() + 1
}

// deduplicate applies a leader's rules for sequences, but wants a new producer to start at zero.
func (l *fakeLog) deduplicate(batch record.Batch) (original record.Batch, refusal *kerr.Error) {
	if batch.ProducerID() == record.NoProducerID {
		return nil, nil
	}
	var recent []record.Batch
	for _, earlier := range slices.Backward(l.batches) {
		switch {
		case earlier.ProducerID() != batch.ProducerID():
		case earlier.ProducerEpoch() > batch.ProducerEpoch():
			return nil, kerr.InvalidProducerEpoch
		case earlier.ProducerEpoch() == batch.ProducerEpoch():
			recent = append(recent, earlier)
		}
		if len(recent) == 5 {
			break
		}
	}
	for _, earlier := range recent {
		if earlier.BaseSequence() == batch.BaseSequence() && earlier.Count() == batch.Count() {
			return earlier, nil
		}
	}
	if (len(recent) == 0 && batch.BaseSequence() != 0) || (len(recent) > 0 && batch.BaseSequence() != recent[0].LastSequence()+1) {
		return nil, kerr.OutOfOrderSequenceNumber
	}
	return nil, nil
}

func (b *fakeBroker) describe(call *wire.Call, request *kmsg.MetadataRequest) {
	b.metadata++
	response := kmsg.NewPtrMetadataResponse()
	for _, broker := range b.brokers {
		response.Brokers = append(response.Brokers, kmsg.MetadataResponseBroker{NodeID: broker.id, Host: hostName(broker.id), Port: port})
	}
	for _, asked := range request.Topics {
		answer := kmsg.MetadataResponseTopic{Topic: asked.Topic, ErrorCode: kerr.UnknownTopicOrPartition.Code}
		if *asked.Topic == topic {
			answer.ErrorCode, answer.TopicID = 0, b.topicID
			for index, log := range b.logs {
				answer.Partitions = append(answer.Partitions,
					kmsg.MetadataResponseTopicPartition{Partition: int32(index), Leader: log.leader, LeaderEpoch: log.epoch})
			}
		}
		response.Topics = append(response.Topics, answer)
	}
	if b.onMetadata != nil {
		b.onMetadata(response)
	}
	call.Reply(response)
}

// check is the error code for a request that believes in that leader epoch.
func (b *fakeBroker) check(log *fakeLog, epoch int32) int16 {
	switch {
	case epoch < log.epoch:
		return kerr.FencedLeaderEpoch.Code
	case log.leader != b.id:
		return kerr.NotLeaderForPartition.Code
	}
	return 0
}

func (b *fakeBroker) produce(call *wire.Call, request *kmsg.ProduceRequest) {
	var all mishap
	answers := kmsg.ProduceResponseTopic{TopicID: request.Topics[0].TopicID}
	for _, asked := range request.Topics[0].Partitions {
		b.attempts = append(b.attempts, asked.Records)
		var trouble mishap
		if answers.TopicID != b.topicID {
			trouble.refusal = kerr.UnknownTopicID
		} else if b.onProduce != nil {
			trouble = b.onProduce(asked.Records)
		}
		answers.Partitions = append(answers.Partitions, b.produceTo(asked.Partition, asked.Records, trouble))
		all = mishap{hangUp: all.hangUp || trouble.hangUp, silent: all.silent || trouble.silent, delay: max(all.delay, trouble.delay)}
	}
	switch {
	case all.hangUp:
		call.Hangup()
	case request.Acks == 0:
		call.Finish()
	case !all.silent:
		b.process.After(all.delay, func() { call.Reply(&kmsg.ProduceResponse{Topics: []kmsg.ProduceResponseTopic{answers}}) })
	}
}

func (b *fakeBroker) produceTo(index int32, batch record.Batch, trouble mishap) kmsg.ProduceResponseTopicPartition {
	require.NoError(b.t, batch.Verify())
	log := b.logs[index]
	answer := kmsg.NewProduceResponseTopicPartition()
	answer.Partition, answer.BaseOffset, answer.LogStartOffset = index, -1, log.start
	if answer.ErrorCode = b.check(log, log.epoch); answer.ErrorCode != 0 {
		answer.CurrentLeader.LeaderID, answer.CurrentLeader.LeaderEpoch = log.leader, log.epoch
		return answer
	}
	stored, refusal := log.deduplicate(batch)
	if stored == nil && refusal == nil && (trouble.written || trouble == mishap{delay: trouble.delay}) {
		stored = b.append(log, batch)
	}
	switch {
	case trouble.refusal != nil:
		answer.ErrorCode = trouble.refusal.Code
	case refusal != nil:
		answer.ErrorCode = refusal.Code
	case stored != nil:
		answer.BaseOffset = stored.BaseOffset()
	}
	return answer
}

func (b *fakeBroker) fetch(call *wire.Call, request *kmsg.FetchRequest) {
	kept := &kmsg.FetchRequest{Version: request.Version} // the server reuses its own
	require.NoError(b.t, kept.ReadFrom(request.AppendTo(nil)))
	b.fetches = append(b.fetches, kept)
	id := request.SessionID
	session, known := b.sessions[id]
	switch {
	case request.SessionEpoch <= 0:
		id, session = int32(len(b.fetches)), nil
	case !known:
		call.Reply(&kmsg.FetchResponse{ErrorCode: kerr.FetchSessionIDNotFound.Code})
		return
	}
	drop := func(index int32) {
		session = slices.DeleteFunc(session, func(p kmsg.FetchRequestTopicPartition) bool { return p.Partition == index })
	}
	for _, forgotten := range request.ForgottenTopics {
		for _, index := range forgotten.Partitions {
			drop(index)
		}
	}
	for _, asked := range request.Topics {
		for _, p := range asked.Partitions {
			drop(p.Partition)
			session = append(session, p)
		}
	}
	b.sessions[id] = session
	b.park(call, id, b.process.Deadline(time.Duration(request.MaxWaitMillis)*time.Millisecond))
}

// park answers a fetch once there is something to say, or at the deadline.
func (b *fakeBroker) park(call *wire.Call, id int32, deadline time.Duration) {
	var timer *sim.Timer
	answered := false
	var try func()
	try = func() {
		if answered {
			return
		}
		answers := b.read(b.sessions[id])
		if answers == nil && b.process.Now() < deadline {
			b.parked = append(b.parked, try)
			return
		}
		answered = true
		timer.Stop()
		call.Reply(&kmsg.FetchResponse{SessionID: id, Topics: answers})
	}
	timer = b.process.After(deadline-b.process.Now(), try)
	try()
}

func (b *fakeBroker) read(session []kmsg.FetchRequestTopicPartition) []kmsg.FetchResponseTopic {
	var answers []kmsg.FetchResponseTopicPartition
	for _, asked := range session {
		log := b.logs[asked.Partition]
		answer := kmsg.NewFetchResponseTopicPartition()
		answer.Partition, answer.ErrorCode = asked.Partition, b.check(log, asked.CurrentLeaderEpoch)
		switch {
		case answer.ErrorCode != 0:
			answer.CurrentLeader.LeaderID, answer.CurrentLeader.LeaderEpoch = log.leader, log.epoch
		case asked.FetchOffset < log.start || asked.FetchOffset > log.end():
			answer.ErrorCode = kerr.OffsetOutOfRange.Code
		case asked.FetchOffset == log.end():
			continue
		default:
			first, _ := slices.BinarySearchFunc(log.batches, asked.FetchOffset, func(batch record.Batch, offset int64) int { return int(batch.LastOffset() - offset) })
			all := slices.Concat(log.batches[first:]...)
			answer.RecordBatches = all[:min(len(all), max(int(asked.PartitionMaxBytes), len(log.batches[first])))]
		}
		answers = append(answers, answer)
	}
	if answers == nil {
		return nil
	}
	return []kmsg.FetchResponseTopic{{TopicID: b.topicID, Partitions: answers}}
}

func (b *fakeBroker) listOffsets(call *wire.Call, request *kmsg.ListOffsetsRequest) {
	answers := kmsg.ListOffsetsResponseTopic{Topic: topic}
	for _, asked := range request.Topics[0].Partitions {
		log := b.logs[asked.Partition]
		answer := kmsg.NewListOffsetsResponseTopicPartition()
		answer.Partition, answer.ErrorCode = asked.Partition, b.check(log, asked.CurrentLeaderEpoch)
		i := slices.IndexFunc(log.batches, func(batch record.Batch) bool { return batch.MaxTimestamp() >= asked.Timestamp })
		switch {
		case asked.Timestamp == -1:
			answer.Offset = log.end()
		case asked.Timestamp == -2:
			answer.Offset = log.start
		case i >= 0:
			answer.Offset, answer.Timestamp = log.batches[i].BaseOffset(), log.batches[i].MaxTimestamp()
		}
		answers.Partitions = append(answers.Partitions, answer)
	}
	call.Reply(&kmsg.ListOffsetsResponse{Topics: []kmsg.ListOffsetsResponseTopic{answers}})
}

func (b *fakeBroker) endOfEpoch(call *wire.Call, request *kmsg.OffsetForLeaderEpochRequest) {
	answers := kmsg.OffsetForLeaderEpochResponseTopic{Topic: topic}
	for _, asked := range request.Topics[0].Partitions {
		log := b.logs[asked.Partition]
		end := log.end()
		if i := slices.IndexFunc(log.batches, func(batch record.Batch) bool { return batch.LeaderEpoch() > asked.LeaderEpoch }); i >= 0 {
			end = log.batches[i].BaseOffset()
		}
		answers.Partitions = append(answers.Partitions, kmsg.OffsetForLeaderEpochResponseTopicPartition{
			Partition: asked.Partition, ErrorCode: b.check(log, asked.CurrentLeaderEpoch), LeaderEpoch: asked.LeaderEpoch, EndOffset: end,
		})
	}
	call.Reply(&kmsg.OffsetForLeaderEpochResponse{Topics: []kmsg.OffsetForLeaderEpochResponseTopic{answers}})
}
