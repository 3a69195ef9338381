package trail

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/reports/internal/traffic"
	"github.com/kafsim/kafsim/workloads"
)

// wire is what the network carried that bears on some trails.
type wire struct {
	reader     *traffic.Reader
	identifier workloads.Identifier
	followers  []*follower
	hops       [][]hop // by follower
	batches    map[batchKey][]sentBatch
	contents   map[slot]history.RecordID
	// These have the slots and, by the index of the event Produced, the batches that hold a record of any trail.
	followedSlots   []slot
	followedBatches map[int]sentBatch
}

// hop is a message that belongs to a trail.
type hop struct {
	*traffic.Message
	text      string
	partition event.Partition // of the batch in a Produce request
	// record and offset are what a Fetch response brings.
	record history.RecordID
	offset int64
}

// batchKey names a batch as the event Produced does. A client that is restarted can use one again.
type batchKey struct {
	broker, client string
	correlationID  int32
	partition      event.Partition
}

type sentBatch struct {
	request *traffic.Message
	records []history.RecordID
}

func listen(r *workloads.Recording, followers []*follower) *wire {
	w := &wire{
		followers: followers, hops: make([][]hop, len(followers)), batches: map[batchKey][]sentBatch{},
		contents: make(map[slot]history.RecordID, len(r.History.Sends)), followedBatches: map[int]sentBatch{},
	}
	w.reader = traffic.NewReader(w.visit)
	r.Tap(func(packet workloads.Packet) {
		if packet.Port == node.DataPort {
			w.reader.Observe(packet)
		}
	})
	var epoch int32 // of the latest append
	for i, e := range r.Events {
		switch what := e.Event.(type) {
		case event.Appended:
			epoch = what.Epoch
		case event.Produced:
			if what.ErrorCode == 0 {
				w.place(i, w.batchOf(e.Entry, what), slot{what.Partition, what.Offset, epoch}, what.Duplicate)
			}
		}
	}
	return w
}

// place notes where an event put the records of a batch.
func (w *wire) place(eventIndex int, batch sentBatch, next slot, isRetry bool) {
	for _, record := range batch.records {
		followed := slices.ContainsFunc(w.followers, func(f *follower) bool { return f.follows(record) })
		if followed {
			w.followedBatches[eventIndex] = batch
		}
		if !isRetry {
			if w.contents[next] = record; followed {
				w.followedSlots = append(w.followedSlots, next)
			}
		}
		next.offset++
	}
}

// batchOf returns the batch that a broker has dealt with. That of a coordinator is empty.
func (w *wire) batchOf(entry event.Entry, produced event.Produced) sentBatch {
	key := batchKey{journal.Node(entry.Node), produced.Client, produced.CorrelationID, produced.Partition}
	for _, batch := range slices.Backward(w.batches[key]) {
		if batch.request.Received <= entry.Time {
			return batch
		}
	}
	return sentBatch{}
}

func (w *wire) visit(m *traffic.Message) {
	switch {
	case m.Key == kmsg.Fetch && m.ToListener:
	case m.Key == kmsg.Fetch:
		if response, ok := m.Decode().(*kmsg.FetchResponse); ok {
			w.visitFetched(m, response)
		}
	case !m.ToListener:
		w.visitResponse(m)
	case m.Key == kmsg.Produce:
		if request, ok := m.Decode().(*kmsg.ProduceRequest); ok {
			w.visitProduce(m, request)
		}
	default:
		for i, f := range w.followers {
			if f.isAbout(m) {
				w.hops[i] = append(w.hops[i], hop{Message: m, text: m.Name() + decisionOf(m)})
			}
		}
	}
}

func decisionOf(m *traffic.Message) string {
	switch request, ok := m.Decode().(*kmsg.EndTxnRequest); {
	case !ok:
		return ""
	case request.Commit:
		return ": commit"
	}
	return ": abort"
}

func (w *wire) visitProduce(m *traffic.Message, request *kmsg.ProduceRequest) {
	acks := fmt.Sprint(request.Acks)
	if request.Acks == int16(history.AcksAll) {
		acks = "all"
	}
	for _, topic := range request.Topics {
		for _, data := range topic.Partitions {
			partition := event.Partition{Topic: w.reader.Topic(topic.Topic, topic.TopicID), Index: data.Partition}
			batch := sentBatch{request: m}
			for _, record := range w.identifier.Records(data.Records) {
				batch.records = append(batch.records, record)
				for i, f := range w.followers {
					if f.follows(record) {
						w.hops[i] = append(w.hops[i], hop{Message: m, text: fmt.Sprintf("Produce record %d to %v, acks=%s", record, partition, acks), partition: partition})
					}
				}
			}
			key := batchKey{m.To, m.Client, m.CorrelationID, partition}
			w.batches[key] = append(w.batches[key], batch)
		}
	}
}

// visitFetched keeps the responses that bring a record to a replica, and the first that brings it to a client.
func (w *wire) visitFetched(m *traffic.Message, response *kmsg.FetchResponse) {
	for _, topic := range response.Topics {
		for _, data := range topic.Partitions {
			for offset, record := range w.identifier.Records(data.RecordBatches) {
				for i, f := range w.followers {
					if f.follows(record) && (journal.IsNode(m.To) || f.matters(m.To) && !slices.ContainsFunc(w.hops[i], func(h hop) bool {
						return h.To == m.To && h.record == record && h.offset == offset && h.Received != history.Never
					})) {
						w.hops[i] = append(w.hops[i], hop{Message: m, text: fmt.Sprintf("Fetch returns record %d at offset %d", record, offset), record: record, offset: offset})
					}
				}
			}
		}
	}
}

func (w *wire) visitResponse(m *traffic.Message) {
	for i, hops := range w.hops {
		if at := slices.IndexFunc(hops, func(h hop) bool { return h.Message == m.Request }); at >= 0 {
			w.hops[i] = append(hops, hop{Message: m, text: w.answer(m.Decode(), hops[at].partition)})
		}
	}
}

func (w *wire) answer(body traffic.Body, partition event.Partition) string {
	if response, ok := body.(*kmsg.ProduceResponse); ok {
		for _, topic := range response.Topics {
			for _, result := range topic.Partitions {
				switch {
				case partition != event.Partition{Topic: w.reader.Topic(topic.Topic, topic.TopicID), Index: result.Partition}:
				case result.ErrorCode != 0:
					return journal.Error(result.ErrorCode)
				default:
					return fmt.Sprintf("acknowledged: the batch is at offset %d", result.BaseOffset)
				}
			}
		}
	}
	if code := firstError(reflect.ValueOf(body)); code != 0 {
		return journal.Error(code)
	}
	return "OK"
}

// firstError searches a response, since each API nests its error codes in its own way.
func firstError(value reflect.Value) (code int16) {
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Struct:
		if field := value.FieldByName("ErrorCode"); field.IsValid() {
			code = int16(field.Int())
		}
		for i := 0; code == 0 && i < value.NumField(); i++ {
			code = firstError(value.Field(i))
		}
	case reflect.Slice:
		for i := 0; code == 0 && i < value.Len(); i++ {
			code = firstError(value.Index(i))
		}
	}
	return code
}
