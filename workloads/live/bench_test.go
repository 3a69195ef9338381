package live_test

import (
	"bufio"
	"encoding/binary"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/workloads/live"
)

// BenchmarkProduce sends batches of 16 KB, as the Java producer does, to three replicas.
// The client costs next to nothing, so a profile shows the server.
func BenchmarkProduce(b *testing.B) {
	for _, size := range []int{100, 1000} {
		b.Run(strconv.Itoa(size)+"B", func(b *testing.B) {
			count := 16_000 / (size + 10)
			var builder record.Builder
			for range count {
				builder.Append(record.Record{Value: make([]byte, size)})
			}
			request := encode(&kmsg.ProduceRequest{Version: 9, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{
				{Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: builder.Build()}}},
			}})
			c := start(b, live.Options{DataBytesMax: 1 << 40, RecordsMax: 100_000_000})
			conn := c.dialLeader()
			require.NoError(b, conn.SetDeadline(time.Time{}))
			b.ReportAllocs()
			b.ResetTimer()
			go func() {
				for range b.N {
					_, _ = conn.Write(request) // a failure shows to the reader
				}
			}()
			answers := bufio.NewReader(conn)
			for range b.N {
				var size int32
				require.NoError(b, binary.Read(answers, binary.BigEndian, &size))
				_, err := answers.Discard(int(size))
				require.NoError(b, err)
			}
			b.StopTimer()
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/record")
			require.Equal(b, b.N*count, c.passes().Records.Acked)
		})
	}
}
