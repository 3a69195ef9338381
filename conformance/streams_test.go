package conformance

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/conformance/apache"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/streams"
	"github.com/kafsim/kafsim/node/streams/streamstest"
	"github.com/kafsim/kafsim/sim"
)

const (
	streamsFile     = "testdata/streams.txt"
	forumPartitions = 3
	forumRecords    = 3000
	latenessMax     = 8000 // milliseconds
)

// forum is the twin of the topology in testdata/Forum.java.
func forum() *streams.Topology {
	const ms = time.Millisecond
	raw, t := streams.As(serde.Bytes{}, serde.Bytes{}), streams.NewTopology()
	counts := streams.As(serde.Bytes{}, serde.Integer[int64]{})
	posts, likes := streams.From(t, "posts", raw), streams.From(t, "likes", raw)
	users, badges := streams.TableFrom(t, "users", "users", raw), streams.TableFrom(t, "badges", "badges", raw)
	beside := func(_ []byte, left, right *[]byte) []byte { return []byte(orNull(left) + "|" + orNull(right)) }
	besideRow := func(key, value []byte, row *[]byte) []byte { return beside(key, &value, row) }
	theValue := func(_, value []byte) []byte { return value }

	words := streams.FlatMapValues(posts, func(_, post []byte) [][]byte { return bytes.Fields(post) })
	streams.Count(streams.GroupBy(words, "words", theValue, raw), "word-counts").To("word-counts", counts)

	windowed := streams.WindowedSerde(serde.Bytes{}, 4000*ms)
	streams.Count(streams.WindowedBy(posts.GroupByKey("posts", raw), streams.Windows{Size: 4000 * ms, Advance: 1500 * ms, Grace: 1000 * ms}), "hopping").
		To("hopping", streams.As(windowed, serde.Integer[int64]{}))
	streams.Reduce(streams.WindowedBy(likes.GroupByKey("likes", raw), streams.Windows{Size: 4000 * ms}), "tumbling", func(soFar, next []byte) []byte { return beside(nil, &soFar, &next) }).
		To("tumbling", streams.As(windowed, serde.Bytes{}))

	streams.JoinTable(posts, users, streams.Inner, "table-inner", raw, besideRow).To("table-inner", raw)
	streams.JoinTable(posts, users, streams.Left, "table-left", raw, besideRow).To("table-left", raw)

	joinStreams := func(name string, kind streams.JoinKind, grace time.Duration) {
		streams.JoinStreams(posts, likes, streams.Join[[]byte, []byte, []byte]{
			Name: name, Kind: kind, Before: 200 * ms, After: 500 * ms, Grace: grace, Key: serde.Bytes{}, Left: serde.Bytes{}, Right: serde.Bytes{},
		}, beside).To(name, raw)
	}
	joinStreams("stream-inner", streams.Inner, 1500*ms)
	// Kafka lets a lone record wait for some time beyond its grace, so these agree only while no partner is later than that.
	joinStreams("stream-left", streams.Left, latenessMax*ms)
	joinStreams("stream-outer", streams.Outer, latenessMax*ms)

	streams.JoinTables(users, badges, streams.Inner, beside).To("tables-inner", raw)
	streams.JoinTables(users, badges, streams.Left, beside).To("tables-left", raw)
	streams.JoinTables(users, badges, streams.Outer, beside).To("tables-outer", raw)
	step := func(by int64) func(_, _ []byte, count int64) int64 {
		return func(_, _ []byte, count int64) int64 { return count + by }
	}
	streams.Regroup(users.Filter(func(_, town []byte) bool { return string(town) != "a" }), "towns", theValue, raw, streams.Fold[[]byte, []byte, int64]{
		Initial: func() int64 { return 0 }, Add: step(1), Subtract: step(-1), As: serde.Integer[int64]{},
	}).To("towns", counts)
	return t
}

func orNull(data *[]byte) string {
	if data == nil || *data == nil {
		return "null"
	}
	return string(*data)
}

// forumInput has late records, null keys and null values. No two timestamps are equal, so a task has only one order to take them in.
func forumInput() (records []client.Record) {
	random, words := sim.NewRand(1, "forum"), strings.Fields("a log is what happened and when")
	now, taken := int64(1_700_000_000_000), map[int64]bool{}
	for n := range forumRecords {
		now += int64(1 + random.Int(40))
		r := client.Record{
			Topic: sim.Pick(random, []string{"posts", "posts", "posts", "likes", "likes", "users", "badges"}), Timestamp: now,
			Key: fmt.Append(nil, "user-", random.Int(12)), Value: []byte(sim.Pick(random, words)),
		}
		if random.Percent(15) {
			r.Timestamp -= int64(random.Int(latenessMax - 100))
		}
		for taken[r.Timestamp] {
			r.Timestamp--
		}
		taken[r.Timestamp], r.Partition = true, new(client.PartitionForKey(r.Key, forumPartitions))
		switch isTable := r.Topic == "users" || r.Topic == "badges"; {
		case random.Percent(2):
			r.Key = nil
		case random.Percent(2) || isTable && random.Percent(20):
			r.Value = nil
		case r.Topic == "posts":
			r.Value = fmt.Append(r.Value, " ", sim.Pick(random, words))
		case r.Topic == "likes":
			r.Value = fmt.Append(nil, n)
		}
		records = append(records, r)
	}
	for partition := range int32(forumPartitions) { // these close every window
		records = append(records, client.Record{Topic: "likes", Partition: &partition, Timestamp: now + 60_000, Key: fmt.Append(nil, "last-", partition), Value: []byte("last")})
	}
	return records
}

// results are lines in which all that is determined of a topic's records is equal, by topic.
type results map[string][]string

// resultsOf takes the records of each partition in their order.
func resultsOf(records []client.ConsumerRecord) results {
	byKey := map[[2]string][]string{}
	for _, r := range records {
		topic, key := r.Partition.Topic, [2]string{r.Partition.Topic, orNull(&r.Key)}
		line := fmt.Sprintf("%q = %q in %d at %d", key[1], orNull(&r.Value), r.Partition.Index, r.Timestamp)
		switch {
		case r.Key == nil: // it goes to any partition
			line = fmt.Sprintf("null = %q at %d", r.Value, r.Timestamp)
			byKey[[2]string{topic, line}] = append(byKey[[2]string{topic, line}], line)
		case topic == "word-counts" || topic == "towns": // tasks race to a repartition topic, so only the end is determined
			byKey[key] = []string{line}
		default:
			byKey[key] = append(byKey[key], line)
		}
	}
	all := results{}
	for _, key := range slices.SortedFunc(maps.Keys(byKey), func(a, b [2]string) int { return strings.Compare(a[1], b[1]) }) {
		if strings.HasPrefix(key[0], "stream-") { // nothing says in which order lone records leave
			slices.Sort(byKey[key])
		}
		all[key[0]] = append(all[key[0]], byKey[key]...)
	}
	return all
}

// summary stands in for the results where there is no Java.
func (r results) summary() string {
	var text strings.Builder
	for _, topic := range slices.Sorted(maps.Keys(r)) {
		fmt.Fprintf(&text, "%-12s %4d results, SHA-256 %x\n", topic, len(r[topic]), sha256.Sum256([]byte(strings.Join(r[topic], "\n"))))
	}
	return text.String()
}

func simulatedResults(t *testing.T) results {
	topology := forum()
	bed := streamstest.New(t, forumPartitions, slices.Concat(topology.Inputs(), topology.Outputs())...)
	bed.Write(forumInput()...)
	for _, machine := range []string{"one", "two"} {
		bed.Start(machine, topology, streams.DefaultSettings("forum", streams.ExactlyOnce))
	}
	bed.Settle()
	var records []client.ConsumerRecord
	for _, topic := range topology.Outputs() {
		records = append(records, bed.Read(topic)...)
	}
	return resultsOf(records)
}

func apacheResults(t *testing.T) results {
	cluster, err := apache.Start(t.Context(), apache.Options{Brokers: 1, Settings: map[string]string{"log.retention.ms": "-1", "group.initial.rebalance.delay.ms": "0"}})
	require.NoError(t, err)
	defer func() { assert.NoError(t, cluster.Close()) }()
	var input bytes.Buffer
	for _, r := range forumInput() {
		fmt.Fprintf(&input, "%s\t%d\t%d\t%s\t%s\n", r.Topic, *r.Partition, r.Timestamp, orNull(&r.Key), orNull(&r.Value))
	}
	java, err := apache.Java(t.Context(), append([]string{"testdata/Forum.java", cluster.Bootstrap()[0], t.TempDir(), strconv.Itoa(forumPartitions)}, forum().Outputs()...)...)
	require.NoError(t, err)
	var logged strings.Builder
	java.Stdin, java.Stderr = &input, &logged
	output, err := java.Output()
	require.NoError(t, err, logged.String())

	unhex := func(text string) []byte {
		if text == "null" {
			return nil
		}
		data, err := hex.DecodeString(text)
		require.NoError(t, err)
		return data
	}
	var records []client.ConsumerRecord
	for line := range strings.Lines(string(output)) {
		var r client.ConsumerRecord
		var key, value string
		_, err := fmt.Sscan(line, &r.Partition.Topic, &r.Partition.Index, &r.Timestamp, &key, &value)
		require.NoError(t, err, line)
		r.Key, r.Value = unhex(key), unhex(value)
		records = append(records, r)
	}
	return resultsOf(records)
}

func TestApacheStreamsGivesTheSameResults(t *testing.T) {
	needApache(t)
	kafka, simulated := apacheResults(t), simulatedResults(t)
	if *update {
		require.NoError(t, os.WriteFile(streamsFile, []byte(kafka.summary()), 0o644))
	}
	for _, topic := range forum().Outputs() {
		require.NotEmpty(t, kafka[topic], topic)
		t.Run(topic, func(t *testing.T) { assert.Equal(t, kafka[topic], simulated[topic]) })
	}
}

func TestStreamsGivesTheRecordedResults(t *testing.T) {
	recorded, err := os.ReadFile(streamsFile)
	require.NoError(t, err)
	assert.Equal(t, string(recorded), simulatedResults(t).summary(), "-apache shows the differences")
}
