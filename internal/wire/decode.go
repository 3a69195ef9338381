package wire

import "github.com/twmb/franz-go/pkg/kmsg"

// The versions that have the layout which the direct path reads.
const (
	produceVersionDirect  = 13
	fetchVersionDirectMin = 15
	fetchVersionDirectMax = 18
)

const (
	null  = 0
	empty = 1
	unset = -1

	noTags          = 0
	tagReplicaState = 1
	replicaStateLen = 13
	topicSizeMin    = 18
)

// decoder reads one connection's requests, or one client's responses. Nearly all are Produce and Fetch in
// their plainest form, which it reads directly into structs that it reuses.
// Whatever else comes, such as an error's tagged fields, goes to kmsg.
type decoder struct {
	produceRequest  *kmsg.ProduceRequest
	produceResponse *kmsg.ProduceResponse
	fetchRequest    *kmsg.FetchRequest
	fetchResponse   *kmsg.FetchResponse

	direct bool // the latest message took that path, so only its records refer to its frame
}

func isDirect(key, version int16) bool {
	return key == kmsg.Produce.Int16() && version == produceVersionDirect ||
		key == kmsg.Fetch.Int16() && fetchVersionDirectMin <= version && version <= fetchVersionDirectMax
}

// request decodes what follows the client id in a request's header. It returns nil for a malformed one.
func (d *decoder) request(key, version int16, data []byte) kmsg.Request {
	if !isModest(key, version, data) {
		return nil
	}
	var request kmsg.Request
	if isDirect(key, version) {
		c := cursor{data: data}
		c.expect(noTags)
		if key == kmsg.Produce.Int16() {
			request = readProduceRequest(&c, reused(&d.produceRequest))
		} else {
			request = readFetchRequest(&c, reused(&d.fetchRequest))
		}
		if d.direct = c.complete(); d.direct {
			request.SetVersion(version)
			return request
		}
	}
	d.direct, request = false, kmsg.RequestForKey(key)
	request.SetVersion(version)
	if body, ok := skipTags(data, request.IsFlexible()); !ok || request.ReadFrom(body) != nil || !hasModestLists(request, len(body)) {
		return nil
	}
	return request
}

// response decodes what follows the correlation id in a response's header. It returns nil for a malformed one.
func (d *decoder) response(key, version int16, data []byte) kmsg.Response {
	var response kmsg.Response
	if isDirect(key, version) {
		c := cursor{data: data}
		c.expect(noTags)
		if key == kmsg.Produce.Int16() {
			response = readProduceResponse(&c, reused(&d.produceResponse))
		} else {
			response = readFetchResponse(&c, reused(&d.fetchResponse))
		}
		if d.direct = c.complete(); d.direct {
			response.SetVersion(version)
			return response
		}
	}
	d.direct, response = false, kmsg.ResponseForKey(key)
	response.SetVersion(version)
	if body, ok := skipTags(data, hasHeaderTags(response)); !ok || response.ReadFrom(body) != nil {
		return nil
	}
	return response
}

func hasRecords(response kmsg.Response) bool {
	if fetched, ok := response.(*kmsg.FetchResponse); ok {
		for i := range fetched.Topics {
			for j := range fetched.Topics[i].Partitions {
				if len(fetched.Topics[i].Partitions[j].RecordBatches) > 0 {
					return true
				}
			}
		}
	}
	return false
}

func reused[T any](slot **T) *T {
	if *slot == nil {
		*slot = new(T)
	}
	return *slot
}

func readProduceRequest(c *cursor, r *kmsg.ProduceRequest) *kmsg.ProduceRequest {
	if id := c.bytes(); id == nil {
		r.TransactionID = nil
	} else if r.TransactionID == nil || *r.TransactionID != string(id) {
		r.TransactionID = new(string(id))
	}
	r.Acks, r.TimeoutMillis = c.int16(), c.int32()
	r.Topics = list(c, r.Topics, topicSizeMin)
	for i := range r.Topics {
		topic := &r.Topics[i]
		topic.Topic, topic.TopicID = "", c.uuid()
		topic.Partitions = list(c, topic.Partitions, 6)
		for j := range topic.Partitions {
			topic.Partitions[j].Partition, topic.Partitions[j].Records = c.int32(), c.bytes()
			c.expect(noTags)
		}
		c.expect(noTags)
	}
	c.expect(noTags)
	return r
}

func readProduceResponse(c *cursor, r *kmsg.ProduceResponse) *kmsg.ProduceResponse {
	r.Topics = list(c, r.Topics, topicSizeMin)
	for i := range r.Topics {
		topic := &r.Topics[i]
		topic.Topic, topic.TopicID = "", c.uuid()
		topic.Partitions = list(c, topic.Partitions, 33)
		for j := range topic.Partitions {
			p := &topic.Partitions[j]
			p.Default()
			p.Partition, p.ErrorCode = c.int32(), c.int16()
			p.BaseOffset, p.LogAppendTime, p.LogStartOffset = c.int64(), c.int64(), c.int64()
			c.expect(empty) // errors of single records
			c.expect(null)  // the error's message
			c.expect(noTags)
		}
		c.expect(noTags)
	}
	r.ThrottleMillis = c.int32()
	c.expect(noTags)
	return r
}

func readFetchRequest(c *cursor, r *kmsg.FetchRequest) *kmsg.FetchRequest {
	r.Default()
	r.MaxWaitMillis, r.MinBytes, r.MaxBytes, r.IsolationLevel = c.int32(), c.int32(), c.int32(), c.int8()
	r.SessionID, r.SessionEpoch = c.int32(), c.int32()
	r.Topics = list(c, r.Topics, topicSizeMin)
	for i := range r.Topics {
		topic := &r.Topics[i]
		topic.Topic, topic.TopicID = "", c.uuid()
		topic.Partitions = list(c, topic.Partitions, 33)
		for j := range topic.Partitions {
			p := &topic.Partitions[j]
			p.Default()
			p.Partition, p.CurrentLeaderEpoch, p.FetchOffset = c.int32(), c.int32(), c.int64()
			p.LastFetchedEpoch, p.LogStartOffset, p.PartitionMaxBytes = c.int32(), c.int64(), c.int32()
			c.expect(noTags)
		}
		c.expect(noTags)
	}
	c.expect(empty) // forgotten topics
	if rack := c.bytes(); rack == nil {
		c.spoil()
	} else if r.Rack != string(rack) {
		r.Rack = string(rack)
	}
	switch c.int8() {
	case noTags:
	case 1:
		c.expect(tagReplicaState)
		c.expect(replicaStateLen)
		r.ReplicaState.ID, r.ReplicaState.Epoch = c.int32(), c.int64()
		c.expect(noTags)
	default:
		c.spoil()
	}
	return r
}

func readFetchResponse(c *cursor, r *kmsg.FetchResponse) *kmsg.FetchResponse {
	r.ThrottleMillis, r.ErrorCode, r.SessionID = c.int32(), c.int16(), c.int32()
	r.Topics = list(c, r.Topics, topicSizeMin)
	for i := range r.Topics {
		topic := &r.Topics[i]
		topic.Topic, topic.TopicID = "", c.uuid()
		topic.Partitions = list(c, topic.Partitions, 37)
		for j := range topic.Partitions {
			p := &topic.Partitions[j]
			p.Default()
			p.Partition, p.ErrorCode = c.int32(), c.int16()
			p.HighWatermark, p.LastStableOffset, p.LogStartOffset = c.int64(), c.int64(), c.int64()
			p.AbortedTransactions = list(c, p.AbortedTransactions[:0:0], 17) // never reused: consumers keep it with the records
			for k := range p.AbortedTransactions {
				p.AbortedTransactions[k].ProducerID, p.AbortedTransactions[k].FirstOffset = c.int64(), c.int64()
				c.expect(noTags)
			}
			p.PreferredReadReplica, p.RecordBatches = c.int32(), c.bytes()
			c.expect(noTags)
		}
		c.expect(noTags)
	}
	c.expect(noTags)
	return r
}
