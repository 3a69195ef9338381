package connect_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/outside"
)

func TestWorkersShareTasksAndWaitForOneThatIsLost(t *testing.T) {
	operate(t, connect.Settings{"scheduled.rebalance.max.delay.ms": "60000"}, func(p *plant) {
		p.Create("in")
		p.put(tableSource)
		p.await(connect.Running, 2)
		p.hire()
		shared := func() bool {
			tasks := p.await(connect.Running, 2)
			return tasks[0].Worker != tasks[1].Worker
		}
		p.Until("each had a task", shared)

		p.workers[1].Kill()
		p.Sleep(time.Minute)
		assert.True(t, shared(), "the task waits for its worker")
		p.Sleep(20 * time.Second)
		assert.False(t, shared())

		for _, topic := range []string{"configs", "offsets", "statuses"} {
			settings, err := p.Admin.TopicSettings(topic)
			require.NoError(t, err)
			assert.Equal(t, "compact", settings["cleanup.policy"].Value)
		}
	})
}

func TestAPauseOutlivesTheWorker(t *testing.T) {
	operate(t, connect.Settings{"connect.protocol": "eager"}, func(p *plant) {
		p.Create("in")
		p.put(tableSource)
		p.Until("the pause was taken", func() bool { return p.api.Pause("c") == nil })
		p.await(connect.Paused, 2)
		p.insert("a", "1")

		p.workers[0].Kill()
		p.api = connect.NewClient(p.Host, p.hire().Address())
		p.Until("the new worker had the tasks", func() bool { return p.await(connect.Paused, 2)[1].Worker == "worker-2:8083" })
		p.Sleep(5 * time.Second)
		assert.Empty(t, p.Values("in"))

		require.NoError(t, p.api.Resume("c"))
		p.Until("the row had come", func() bool { return len(p.Values("in")) == 1 })
		require.NoError(t, p.api.Delete("c"))
		names, err := p.api.Connectors()
		require.NoError(t, err)
		assert.Empty(t, names)
		p.Until("the rebalance was over", func() bool { return !errors.Is(p.api.Pause("c"), connect.ErrUnavailable) })
		assert.ErrorIs(t, p.api.Pause("c"), connect.ErrNotFound)
	})
}

func TestMistakesInAConnectorAreNamed(t *testing.T) {
	worker := connect.ReadWorker(workerSettings.Reader(), connect.Plugins{Connectors: outside.Plugins("database")})
	for want, change := range map[string]connect.Settings{
		`connector.class names the unknown class "io.example.Jdbc": there are FileStreamSourceConnector, `: {"connector.class": "io.example.Jdbc"},
		`value.converter names the unknown class "Avro"`:                                                   {"value.converter": "Avro"},
		"tasks.max must be a whole number from 1 to 1000":                                                  {"tasks.max": "0"},
		"topic is missing":                                 {"topic": ""},
		"exactly.once.support is required, but":            {"exactly.once.support": "required"},
		"transforms names transformations":                 {"transforms": "mask"},
		"producer.override.* holds a mistake":              {"producer.override.acks": "most"},
		"topics or topics.regex must be set":               {"connector.class": "TableSink", "table": "t"},
		"topic.name must not be a topic that the sink rea": {"connector.class": "TableSink", "table": "t", "topics.regex": "d.{1,9}", "errors.deadletterqueue.topic.name": "dead"},
	} {
		reader := tableSource.With(connect.Settings{"name": "c"}).With(change).Reader()
		worker.ReadConnector(reader)
		assert.ErrorContains(t, reader.Err(), want)
	}
}

var tableSink = connect.Settings{"connector.class": "TableSink", "table": "out", "topics": "in"}

func (p *plant) committed() int64 {
	offsets, err := p.Admin.GroupOffsets("connect-c")
	require.NoError(p.t, err)
	if len(offsets) == 0 {
		return 0
	}
	return offsets[0].Offset
}

func TestASinkCommitsOnlyWhatItHasFlushed(t *testing.T) {
	operate(t, connect.Settings{"offset.flush.interval.ms": "5000"}, func(p *plant) {
		p.Create("in")
		p.put(tableSink)
		p.database.Kill()
		p.Write("in", "1", "2")
		p.Sleep(time.Minute)
		assert.Zero(t, p.committed())

		p.system.Serve(p.database.Machine().Start("database"), p.Host.Network)
		p.Until("it had committed", func() bool { return p.committed() == 2 })
		assert.Equal(t, []string{"1", "2"}, p.rows(outside.Stream{Name: "out"}))
	})
}

func TestAPoisonRecordFailsASinkOrBecomesADeadLetter(t *testing.T) {
	operate(t, connect.Settings{"offset.flush.interval.ms": "5000", "value.converter": "JsonConverter", "value.converter.schemas.enable": "false"}, func(p *plant) {
		p.Create("in")
		p.Write("in", `{"n":1}`, "{oops", `"three"`)
		sink := connect.Settings{"connector.class": "FileStreamSink", "file": "out.txt", "topics": "in"}
		p.put(sink)
		assert.Equal(t, "cannot convert offset 1 of in-0: it is not JSON", p.await(connect.Failed, 1)[0].Trace)

		p.put(sink.With(connect.Settings{"errors.tolerance": "all", "errors.deadletterqueue.topic.name": "dead", "errors.deadletterqueue.context.headers.enable": "true"}))
		p.Until("it had committed", func() bool { return p.committed() == 3 })
		assert.Equal(t, []string{`{"n":1}`, "three"}, p.rows(outside.Stream{Name: "out.txt", IsFile: true}))
		letters, headers := p.Records("dead"), map[string]string{}
		require.Len(t, letters, 1)
		for _, header := range letters[0].Headers {
			headers[header.Key] = string(header.Value)
		}
		assert.Equal(t, "{oops", string(letters[0].Value))
		assert.Subset(t, headers, map[string]string{"__connect.errors.offset": "1", "__connect.errors.stage": "VALUE_CONVERTER"})
	})
}
