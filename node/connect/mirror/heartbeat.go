package mirror

import "github.com/kafsim/kafsim/node/connect"

// heart writes a record to the target's heartbeats topic after each interval.
type heart struct{ *link }

func newHeart(l *link, _ *connect.SourceContext) (connect.SourceTask, error) { return heart{l}, nil }

func (h heart) Poll() ([]connect.SourceRecord, error) {
	if !h.context.Sleep(h.heartbeatInterval) {
		return nil, nil
	}
	source := connect.Fields{{Name: "sourceClusterAlias", Value: connect.String(h.Source)}, {Name: "targetClusterAlias", Value: connect.String(h.Target)}}
	key, value := encodeHeartbeat(h.Source, h.Target, h.context.Host.Process.WallMillis())
	return []connect.SourceRecord{ownRecord(HeartbeatsTopic, source, key, value)}, nil
}

// ownRecord is for one of MirrorMaker's own topics, where there is nothing to resume.
func ownRecord(topic string, source connect.Fields, key, value []byte) connect.SourceRecord {
	return connect.SourceRecord{
		Source: source, Offset: offsetFields(0), Topic: topic, Partition: new(int32(0)), Key: connect.Bytes(key), Value: connect.Bytes(value),
	}
}
