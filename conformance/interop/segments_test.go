//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/conformance/apache"
)

func TestDumpLogSegmentsReadsAndVerifiesTheExport(t *testing.T) {
	t.Parallel()
	const transactions, recordsEach = 60, 5
	logs := filepath.Join(t.TempDir(), "logs")
	s := serve(t, "--export-logs", logs, "--set", "topic.segment.bytes=20000", "--set", "topic.index.interval.bytes=1000")
	client := must(kgo.NewClient(kgo.SeedBrokers(s.brokers()...), kgo.TransactionalID("dump"), kgo.DefaultProduceTopic("orders"),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0)))
	for i := range transactions {
		require.NoError(t, client.BeginTransaction())
		for j := range recordsEach {
			require.NoError(t, client.ProduceSync(bounded(t), kgo.KeyStringRecord(fmt.Sprint("key-", i, "-", j), strings.Repeat("x", 100))).FirstErr())
		}
		require.NoError(t, client.EndTransaction(bounded(t), i%3 != 0))
	}
	client.Close()
	s.passes()

	dump := func(pattern string, flags ...string) string {
		text, complaints := dumpSegments(t, filepath.Join(logs, pattern), flags...)
		assert.Empty(t, complaints, pattern)
		return text
	}
	records := dump("node-2/orders-0/*", "--print-data-log")
	assert.Equal(t, transactions*recordsEach, strings.Count(records, " key: key-"))
	assert.Equal(t, transactions/3, strings.Count(records, "endTxnMarker: ABORT"))
	assert.Equal(t, transactions/3, strings.Count(records, "lastStableOffset: "), "entries of the transaction indexes")
	assert.Greater(t, strings.Count(records, "Log starting offset"), 2)
	assert.Greater(t, strings.Count(records, "\noffset: "), 30, "entries of the offset indexes")
	assert.Positive(t, strings.Count(records, "\ntimestamp: "), "entries of the time indexes")
	assert.Positive(t, strings.Count(records, "\nproducerId: "), "producer snapshots")

	dump("node-*/orders-0/*index", "--verify-index-only")
	indexes := len(must(filepath.Glob(filepath.Join(logs, "node-*/orders-0/*.index"))))
	assert.Equal(t, indexes, strings.Count(dump("node-*/orders-0/*.index", "--index-sanity-check"), "passed sanity check"))
	assert.Contains(t, dump("node-1/__transaction_state-*/*.log", "--transaction-log-decoder"), "dump")

	// The tool must be able to object.
	index := filepath.Join(logs, "node-1", "orders-0", "00000000000000000000.index")
	entries := must(os.ReadFile(index))
	entries[3]++
	require.NoError(t, os.WriteFile(index, entries, 0o600))
	_, complaints := dumpSegments(t, index, "--verify-index-only")
	assert.NotEmpty(t, complaints)
}

// dumpSegments searches both of the tool's streams, since it exits with 0 whatever it finds.
// That "-1 is followed by" a segment's first offset is no gap: the tool begins to count there.
func dumpSegments(t *testing.T, pattern string, flags ...string) (text string, complaints []string) {
	files := must(filepath.Glob(pattern))
	require.NotEmpty(t, files, pattern)
	command := must(apache.Java(bounded(t), append([]string{"org.apache.kafka.tools.DumpLogSegments", "--files", strings.Join(files, ",")}, flags...)...))
	text = string(must(command.CombinedOutput()))
	complaint := regexp.MustCompile(`(?i).*(mismatch|out of order|not found| \d+ is followed by|isvalid: false|invalid bytes|exception|error).*`)
	return text, complaint.FindAllString(text, 5)
}
