package mirror

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kafsim/kafsim/node/client"
)

// The records of MirrorMaker's own topics are laid out as Kafka's are.
const recordVersion = 0

// offsetSync says that the record at one offset of a source's partition has a copy at another.
type offsetSync struct {
	partition            client.Partition
	upstream, downstream int64
}

func appendPartition(out []byte, p client.Partition) []byte {
	return kbin.AppendInt32(kbin.AppendString(out, p.Topic), p.Index)
}

func readPartition(r *kbin.Reader) client.Partition {
	return client.Partition{Topic: r.String(), Index: r.Int32()}
}

func (s offsetSync) encode() (key, value []byte) {
	return appendPartition(nil, s.partition), kbin.AppendInt64(kbin.AppendInt64(nil, s.upstream), s.downstream)
}

func decodeOffsetSync(record client.ConsumerRecord) (offsetSync, bool) {
	key, value := kbin.Reader{Src: record.Key}, kbin.Reader{Src: record.Value}
	sync := offsetSync{readPartition(&key), value.Int64(), value.Int64()}
	return sync, key.Ok() && value.Ok()
}

// Checkpoint says that a Group which stands at the offset Upstream on the source can
// go on from Downstream in the copy, Partition, and miss nothing.
type Checkpoint struct {
	Group                string
	Partition            client.Partition
	Upstream, Downstream int64
	Metadata             string
}

func (c Checkpoint) encode() (key, value []byte) {
	value = kbin.AppendInt64(kbin.AppendInt64(kbin.AppendInt16(nil, recordVersion), c.Upstream), c.Downstream)
	return appendPartition(kbin.AppendString(nil, c.Group), c.Partition), kbin.AppendString(value, c.Metadata)
}

// DecodeCheckpoint reads a record of a checkpoints topic, and reports whether it is one.
func DecodeCheckpoint(record client.ConsumerRecord) (Checkpoint, bool) {
	key, value := kbin.Reader{Src: record.Key}, kbin.Reader{Src: record.Value}
	version := value.Int16()
	checkpoint := Checkpoint{key.String(), readPartition(&key), value.Int64(), value.Int64(), value.String()}
	return checkpoint, version == recordVersion && key.Ok() && value.Ok()
}

func encodeHeartbeat(source, target string, millis int64) (key, value []byte) {
	return kbin.AppendString(kbin.AppendString(nil, source), target), kbin.AppendInt64(kbin.AppendInt16(nil, recordVersion), millis)
}
