package live_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/node/ksql"
	"github.com/kafsim/kafsim/workloads/live"
	"github.com/kafsim/kafsim/workloads/nemesis"
)

func (c cluster) remote() live.Remote {
	address, err := c.Control("127.0.0.1:0")
	require.NoError(c.t, err)
	return live.Remote(address)
}

// query returns the rows and the warnings.
func (c cluster) query(remote live.Remote, text string) (lines []string) {
	c.t.Helper()
	require.NoError(c.t, remote.Execute(c.context(), live.SQL{Text: text}, func(reply ksql.Reply) {
		if reply.Row != nil {
			lines = append(lines, fmt.Sprintf("%s", reply.Row))
		} else if reply.Warning != "" {
			lines = append(lines, reply.Warning)
		}
	}))
	return lines
}

const declareOrders = `SET 'auto.offset.reset' = 'earliest'; SET 'processing.guarantee' = 'exactly_once_v2';
	CREATE STREAM orders (item STRING) WITH (KAFKA_TOPIC='orders', VALUE_FORMAT='JSON');`

func TestSQLAndRealClientsShareTopicsThroughACrash(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{}, "topic.partitions=1")
	remote, producer := c.remote(), c.client()
	c.produce(producer, `{"item": "tea"}`, `tea`)
	c.query(remote, declareOrders+`INSERT INTO orders VALUES ('tea');
		CREATE TABLE sold WITH (VALUE_FORMAT='DELIMITED') AS SELECT item, COUNT(*) FROM orders GROUP BY item`)
	assert.Equal(t, []string{`["tea" 2]`}, c.query(remote, "SELECT * FROM sold"))

	c.strike(nemesis.Fault{Kind: nemesis.Crash, Target: "leader of SOLD-0"})
	c.produce(producer, `{"item": "tea"}`)
	assert.Equal(t, []string{`["tea" 3]`}, c.query(remote, "SELECT * FROM sold"))
	assert.Contains(t, c.query(remote, "SHOW QUERIES")[0], "skipped a record: the value at offset 1 of orders-0")
	assert.Equal(t, []string{"1", "2", "3"}, c.consume(c.client(kgo.ConsumeTopics("SOLD"), kgo.FetchIsolationLevel(kgo.ReadCommitted())), 3))

	// Real clients have read records that none of them wrote, which is no anomaly.
	c.consume(c.client(kgo.ConsumeTopics("orders")), 4)
	c.consume(c.client(kgo.ConsumeRegex(), kgo.ConsumeTopics("changelog$")), 1)
	assert.Empty(t, c.Check().Findings)
	assert.Empty(t, c.Check().Inconclusive, "writes to such topics leave no gap in the history")
}

func TestAPushQueryWaitsForItsReaderAndEndsWithIt(t *testing.T) {
	t.Parallel()
	const count = 3000 // more than the server buffers
	c := start(t, live.Options{}, "topic.partitions=1")
	remote := c.remote()
	c.produce(c.client(), strings.Fields(strings.Repeat(`{"item":"tea"} `, count))...)
	rows := 0
	err := c.Execute(c.context(), live.SQL{Text: fmt.Sprint(declareOrders, "SELECT ROWOFFSET FROM orders EMIT CHANGES LIMIT ", count)}, func(reply ksql.Reply) {
		if reply.Row == nil {
			return
		}
		assert.Equal(t, fmt.Sprint(rows), string(reply.Row[0]))
		if rows++; rows == 1 {
			assert.Len(t, c.query(remote, "SHOW QUERIES"), 1, "other sessions go on meanwhile")
		}
	})
	require.NoError(t, err)
	assert.Equal(t, count, rows)

	ctx, cancel := context.WithCancel(c.context())
	defer cancel()
	require.ErrorIs(t, remote.Execute(ctx, live.SQL{Text: "SELECT * FROM orders EMIT CHANGES"}, func(ksql.Reply) { cancel() }), context.Canceled)
	c.await(func(live.Status) bool { return len(c.query(remote, "SHOW QUERIES")) == 0 })
	c.passes()
}

func TestSQLCannotBypassACLs(t *testing.T) {
	t.Parallel()
	c := start(t, live.Options{}, withACLs)
	assert.ErrorContains(t, c.remote().Execute(c.context(), live.SQL{Text: "SHOW TOPICS"}, nil), "would bypass")
}
