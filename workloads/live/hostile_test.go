package live_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/workloads/live"
)

// dialLeader opens a raw connection to the leader of orders-0.
func (c cluster) dialLeader() *net.TCPConn {
	status, err := c.Status()
	require.NoError(c.t, err)
	conn, err := net.Dial("tcp", c.Bootstrap()[status.Partitions[0].Leader-1])
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(c.t, conn.SetDeadline(time.Now().Add(patience)))
	return conn.(*net.TCPConn)
}

func framed(body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func encode(request kmsg.Request) []byte {
	return new(kmsg.RequestFormatter).AppendRequest(nil, request, 1)
}

func produceRequest(batches ...[]byte) []byte {
	topic := kmsg.ProduceRequestTopic{Topic: "orders"}
	for _, batch := range batches {
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Records: batch})
	}
	return encode(&kmsg.ProduceRequest{Version: 9, Acks: 1, Topics: []kmsg.ProduceRequestTopic{topic}})
}

func zeros(t *testing.T, size int, codec record.Codec) record.Batch {
	var builder record.Builder
	builder.Append(record.Record{Value: make([]byte, size)})
	batch, err := new(record.Codecs).Recode(builder.Build(), codec)
	require.NoError(t, err)
	return batch
}

func TestABadFrameClosesOnlyItsOwnConnection(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	bystander := c.client()
	c.produce(bystander, "before")
	metadata := encode(&kmsg.MetadataRequest{Version: 1})
	for name, frame := range map[string][]byte{
		"an empty frame":                  framed(nil),
		"a negative size":                 {0xff, 0xff, 0xff, 0xff},
		"an oversized frame":              {0x7f, 0, 0, 0},
		"a web request":                   []byte("GET / HTTP/1.1\r\n\r\n"),
		"garbage":                         framed(bytes.Repeat([]byte{0xa5}, 100)),
		"a truncated header":              framed([]byte{0, 3, 0}),
		"a truncated body":                framed(metadata[4 : len(metadata)-1]),
		"an unknown version":              encode(&kmsg.MetadataRequest{Version: 99}),
		"a list longer than its frame":    framed(append(slices.Clone(metadata[4:len(metadata)-4]), 0x7f, 0xff, 0xff, 0xff)),
		"a list of very many topics":      encode(&kmsg.MetadataRequest{Version: 1, Topics: make([]kmsg.MetadataRequestTopic, 20_000)}),
		"a list of very many batches":     produceRequest(make([][]byte, 200_000)...),
		"a compression bomb":              produceRequest(zeros(t, record.DecompressedSizeMax+1, record.LZ4)),
		"many small compression bombs":    produceRequest(slices.Repeat([][]byte{zeros(t, 1<<20, record.Zstd)}, 200)...),
		"a huge frame that lacks records": encode(&kmsg.SyncGroupRequest{GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberAssignment: make([]byte, 3<<20)}}}),
	} {
		conn := c.dialLeader()
		_, _ = conn.Write(frame) // the server may hang up before the end
		answer, err := io.ReadAll(conn)
		assert.Empty(t, answer, name)
		assert.NotErrorIs(t, err, os.ErrDeadlineExceeded, name)
	}
	c.produce(bystander, "after")
	assert.Equal(t, 2, c.passes().Records.Acked)
}

func TestAHalfClosedConnectionGetsItsAnswerAndACutFrameNone(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	conn, request := c.dialLeader(), encode(&kmsg.ApiVersionsRequest{})
	_, err := conn.Write(append(slices.Clone(request), request[:7]...))
	require.NoError(t, err)
	require.NoError(t, conn.CloseWrite())
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Equal(t, framed(answer[4:]), answer)
}

func TestClientsThatStopReadingOrWritingStallNobody(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{})
	client := c.client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ConsumeTopics("orders"))
	c.produce(client, strings.Repeat("x", 900<<10))

	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 1 << 20
	fetch := encode(&kmsg.FetchRequest{
		Version: 4, ReplicaID: -1, MaxBytes: 1 << 20, Topics: []kmsg.FetchRequestTopic{{Topic: "orders", Partitions: []kmsg.FetchRequestTopicPartition{partition}}},
	})
	const fetches = 1000
	deaf := c.dialLeader()
	_, err := deaf.Write(bytes.Repeat(fetch, fetches))
	require.NoError(t, err)
	_, err = deaf.Read(make([]byte, 1))
	require.NoError(t, err)
	_, err = c.dialLeader().Write([]byte{0x05, 0, 0, 0, 'x'}) // promises 80 MB
	require.NoError(t, err)

	c.produce(client, "still served")
	assert.Equal(t, "still served", c.consume(client, 2)[1])
	assert.Less(t, c.passes().Records.Read, fetches/10, "answers piled up for a client that reads none")
}
