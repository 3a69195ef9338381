//go:build interop

package interop

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/conformance/apache"
)

const wordCountScenario = `version: 1
name: word-count
topics:
  - {name: lines, partitions: 3, replicas: 3}
  - {name: counts, partitions: 3, replicas: 3}
broker:
  min.insync.replicas: 2
  broker.session.timeout.ms: 4000
`

// TestStreamsCountsExactlyOnceThroughACrash demands that each word's committed counts run 1, 2, 3 and so on.
func TestStreamsCountsExactlyOnceThroughACrash(t *testing.T) {
	t.Parallel()
	s := serve(t, append([]string{file(t, wordCountScenario)}, quickGroups...)...)
	ctx, abandon := context.WithCancel(bounded(t))
	application := must(apache.Java(ctx, "java/WordCount.java", s.bootstrap, t.TempDir()))
	var logged strings.Builder
	application.Stderr = &logged
	input, exited := must(application.StdinPipe()), make(chan error, 1)
	require.NoError(t, application.Start())
	go func() {
		exited <- application.Wait()
		close(exited)
		abandon()
	}()
	defer func() {
		abandon()
		if err := <-exited; t.Failed() {
			t.Logf("the application ended with %v, and wrote:\n%s", err, &logged)
		}
	}()
	client := must(kgo.NewClient(kgo.SeedBrokers(s.brokers()...), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.DefaultProduceTopic("lines"), kgo.ConsumeTopics("counts"), kgo.FetchIsolationLevel(kgo.ReadCommitted())))
	defer client.Close()

	words := strings.Fields("the quick brown fox jumps over the lazy dog")
	written, counted := map[string]int{}, map[string]int{}
	// step writes a line or none, and reads the counts that come within a moment.
	step := func(write bool) {
		if write {
			client.Produce(ctx, kgo.StringRecord(strings.Join(words, " ")), func(_ *kgo.Record, err error) { assert.NoError(t, err) })
			for _, word := range words {
				written[word]++
			}
		}
		moment, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		for _, record := range client.PollFetches(moment).Records() {
			counted[string(record.Key)]++
			require.Equal(t, strconv.Itoa(counted[string(record.Key)]), string(record.Value), "the count of %s", record.Key)
		}
		require.NoError(t, ctx.Err(), "the application has ended or is stuck")
	}
	// Input flows all the time, so each fault meets an open transaction.
	countBeyondWhatIsWritten := func() {
		for goal := written["fox"] + 50; counted["fox"] < goal; {
			step(true)
		}
	}
	countBeyondWhatIsWritten()
	s.fault("crash", "transaction-coordinator")
	countBeyondWhatIsWritten()
	s.fault("restart")
	countBeyondWhatIsWritten()
	for !assert.ObjectsAreEqual(written, counted) {
		step(false)
	}
	require.NoError(t, input.Close())
	require.NoError(t, <-exited)
	assert.Equal(t, map[string]int{"crash": 1}, s.passes().Faults)
}
