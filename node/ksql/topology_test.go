package ksql

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/node/streams"
)

// sampleQueries read the streams and the table that refusals.txt declares.
var sampleQueries = []string{
	`CREATE STREAM moved AS SELECT a, k, EXPLODE(SPLIT(b, '')) AS letter, ROWOFFSET AS at FROM s WHERE 10 / a > 1 PARTITION BY a;
	 INSERT INTO moved SELECT c, k, 'r', ROWOFFSET AS at FROM r PARTITION BY c;
	 CREATE TABLE letters AS SELECT letter, COUNT(*) FROM moved GROUP BY letter;`,
	`CREATE TABLE folded AS SELECT b, COUNT(a), COUNT_DISTINCT(a), SUM(a * 1.5), SUM(a * 1e-1), AVG(a), MIN(a), MAX(k), EARLIEST_BY_OFFSET(a),
	   LATEST_BY_OFFSET(a, FALSE), COLLECT_LIST(a), COLLECT_SET(a), TOPK(a, 3), TOPKDISTINCT(a, 3), HISTOGRAM(k) FROM s GROUP BY b;`,
	`CREATE TABLE hopping WITH (FORMAT='AVRO') AS SELECT k, a % 2 AS odd, WINDOWEND AS until, COUNT(*) AS n FROM s
	   WINDOW HOPPING (SIZE 3 SECONDS, ADVANCE BY 2 SECONDS, GRACE PERIOD 1 SECOND) GROUP BY k, a % 2 HAVING COUNT(*) <> 2;
	 CREATE TABLE late WITH (FORMAT='DELIMITED') AS SELECT * FROM hopping WHERE WINDOWSTART > 0 AND n > 1;`,
	`CREATE TABLE regrouped WITH (VALUE_FORMAT='PROTOBUF') AS SELECT d % 2, COUNT(*), SUM(d * 1e-1), AVG(d) FROM t WHERE d > 0 GROUP BY d % 2;`,
	`CREATE STREAM enriched WITH (VALUE_FORMAT='JSON_SR') AS SELECT * FROM s LEFT JOIN t ON s.b = t.id JOIN t AS u ON u.id = s.k;`,
	`CREATE TABLE totals AS SELECT k, SUM(a) AS total FROM s GROUP BY k;
	 CREATE TABLE both AS SELECT * FROM totals FULL JOIN t ON totals.k = t.id;
	 CREATE TABLE sizes AS SELECT d, SUM(total) FROM totals JOIN t ON k = id GROUP BY d;`,
	`CREATE STREAM inner_pairs AS SELECT * FROM s JOIN r WITHIN (1 SECOND, 200 MILLISECONDS) GRACE PERIOD 1 SECOND ON a = c;`,
	`CREATE STREAM outer_pairs AS SELECT * FROM s FULL JOIN r WITHIN 300 MILLISECONDS GRACE PERIOD 2 SECONDS ON a = c;`,
	`CREATE STREAM right_pairs AS SELECT r.k, c, b FROM s RIGHT JOIN r WITHIN 300 MILLISECONDS GRACE PERIOD 0 SECONDS ON s.b = r.k;`,
	`CREATE TABLE selves AS SELECT x.k, COUNT(y.a) FROM s x LEFT JOIN s y WITHIN 1 SECOND GRACE PERIOD 1 SECOND ON x.k = y.k
	   WINDOW TUMBLING (SIZE 2 SECONDS, GRACE PERIOD 0 SECONDS) GROUP BY x.k;`,
}

func TestTopologiesGiveWhatTheSequentialEvaluationDoes(t *testing.T) {
	scene, _ := refusals(t)
	text := scene + strings.Join(sampleQueries, "\n")
	for _, name := range expr.Aggregates() {
		assert.Contains(t, text, name+"(", "an aggregate has no sample")
	}
	script, err := Compile(text, nil, 3)
	require.NoError(t, err)
	visit(t, func(host *client.Host, schemas *registry.Client) {
		environment := Environment{Schemas: schemas, Trail: trail}
		topics := append(script.Topics(), Topic{Name: trail, Partitions: 1, Written: true})
		runScript(t, host, script, environment, topics)
		committed := readTopics(t, host, topics)
		results, err := script.Evaluate(committed, environment)
		require.NoError(t, err)
		for _, result := range results {
			var rows []Row
			for _, record := range committed {
				if record.Partition.Topic == result.Topic {
					rows = append(rows, result.Show(record.Key, record.Value))
				}
			}
			assert.NotEmpty(t, tally(rows, result.Table), result.Topic)
			assert.Equal(t, tally(result.Rows, result.Table), tally(rows, result.Table), result.Topic)
		}
	})
}

func runScript(t *testing.T, host *client.Host, script *Script, environment Environment, topics []Topic) {
	admin, err := client.NewAdmin(host, config.DefaultProducer().Client, time.Minute)
	require.NoError(t, err)
	for _, topic := range topics {
		require.NoError(t, admin.CreateTopics(client.NewTopic{Name: topic.Name, Partitions: int32(topic.Partitions)}))
	}
	instance, err := streams.NewInstance(host, nil, script.Topology(environment), streams.DefaultSettings("test", streams.ExactlyOnce))
	require.NoError(t, err)
	host.Process.Go(func() { require.NoError(t, instance.Run()) })
	producer, err := client.NewProducer(host, config.DefaultProducer())
	require.NoError(t, err)
	random := host.Process.Rand("input")
	for range 150 {
		for _, topic := range topics {
			if !topic.Written {
				record, err := script.Draw(random, topic.Name, 6, host.Process.WallMillis()).Record(environment.Schemas)
				require.NoError(t, err)
				require.NoError(t, producer.Send(record, nil))
			}
		}
		host.Process.Sleep(100 * time.Millisecond)
	}
	host.Process.Sleep(10 * time.Second)
	instance.Stop()
}

func readTopics(t *testing.T, host *client.Host, topics []Topic) (all []client.ConsumerRecord) {
	settings := config.DefaultConsumer()
	settings.Isolation, settings.OffsetReset = config.ReadCommitted, config.ResetEarliest
	reader, err := client.NewConsumer(host, settings)
	require.NoError(t, err)
	var partitions []client.Partition
	for _, topic := range topics {
		more, err := partitionsOf(reader, topic.Name)
		require.NoError(t, err)
		partitions = append(partitions, more...)
	}
	require.NoError(t, reader.Assign(partitions...))
	for {
		records, err := reader.Poll(2 * time.Second)
		require.NoError(t, err)
		if all = append(all, records...); len(records) == 0 {
			return all
		}
	}
}

// tally counts the rows of a stream, or those that a table ends with.
func tally(rows []Row, table bool) map[Row]int {
	counts, last := map[Row]int{}, map[string]Row{}
	for _, row := range rows {
		if table {
			delete(counts, last[row.Key])
		}
		if last[row.Key] = row; !table || row.Value != "" {
			counts[row]++
		}
	}
	return counts
}
