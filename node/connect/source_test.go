package connect_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/outside"
)

var scripted = connect.Settings{"connector.class": "Script"}

// sevenOfTen has its eighth record go to a topic that does not exist yet.
func sevenOfTen() *script {
	return scriptOf(slices.Insert(slices.Repeat([]string{"in"}, 9), 7, "late")...)
}

func TestASourcesProducerHasKafkasSettings(t *testing.T) {
	worker := connect.ReadWorker(workerSettings.Reader(), connect.Plugins{Connectors: outside.Plugins("database")})
	reader := connect.Settings{"name": "c", "connector.class": "FileStreamSource", "file": "f", "topic": "t"}.Reader()
	p := worker.ReadConnector(reader).Producer
	require.NoError(t, reader.Err())
	assert.Equal(t, config.AcksAll, p.Acks)
	assert.EqualValues(t, 1, p.InFlightMax)
	assert.False(t, p.Idempotence)
	assert.Equal(t, math.MaxInt32*time.Millisecond, p.DeliveryTimeout)
	assert.GreaterOrEqual(t, p.BlockMax, 100*365*24*time.Hour)
	assert.Equal(t, time.Minute, worker.FlushInterval)
}

func TestAMissingTopicBlocksAndOffsetsAreFlushedInTheMiddleOfABatch(t *testing.T) {
	s := sevenOfTen()
	operate(t, nil, func(p *plant) {
		p.Create("in")
		p.put(scripted)
		p.await(connect.Running, 1)
		p.Sleep(55 * time.Second)
		assert.Len(t, p.Values("in"), 7)
		assert.Empty(t, p.Values("offsets"), "the interval has not passed")

		p.Sleep(3 * time.Minute)
		stored := p.Records("offsets")
		require.Len(t, stored, 1)
		assert.Equal(t, `["c",{"stream":"s"}] {"n":7}`, string(stored[0].Key)+" "+string(stored[0].Value))
		assert.Equal(t, 1, s.polls)
		p.await(connect.Running, 1)

		p.Create("late")
		p.Sleep(time.Minute + 5*time.Second)
		assert.Equal(t, []string{`{"n":7}`, `{"n":10}`}, p.Values("offsets"))
	}, s.plugin())
}

func TestARetriableFailureResendsFromTheFailedRecordWithoutAPoll(t *testing.T) {
	s, encodings := sevenOfTen(), &timingConverter{}
	testPlugins := connect.ConverterPlugin{Class: "Timing", New: func(*connect.Reader) connect.Converter { return encodings }}
	operateWith(t, nil, connect.Plugins{Connectors: []connect.Plugin{s.plugin()}, Converters: []connect.ConverterPlugin{testPlugins}}, func(p *plant) {
		encodings.now = p.World.Now
		p.Create("in")
		p.put(scripted.With(connect.Settings{"producer.override.max.block.ms": "50", "value.converter": "Timing"}))
		p.await(connect.Running, 1)
		p.Sleep(5 * time.Second)
		assert.Equal(t, 1, s.polls)
		tries := encodings.times["8"]
		require.Greater(t, len(tries), 10)
		assert.Equal(t, 150*time.Millisecond, (tries[5] - tries[4]).Round(time.Millisecond), "max.block.ms, and then the backoff")
		assert.Empty(t, encodings.times["9"])

		p.Create("late")
		p.Until("all were written", func() bool { return len(s.written) == 10 })
		assert.Equal(t, []string{"1", "2", "3", "4", "5", "6", "7", "9", "10"}, p.Values("in"))
		assert.Equal(t, []string{"8"}, p.Values("late"))
	})
}

// timingConverter notes when each value is about to be sent.
type timingConverter struct {
	connect.Converter
	now   func() time.Duration
	times map[string][]time.Duration
}

func (c *timingConverter) Encode(_ string, value connect.Value) ([]byte, error) {
	if c.times == nil {
		c.times = map[string][]time.Duration{}
	}
	c.times[value.String()] = append(c.times[value.String()], c.now())
	return []byte(value.String()), nil
}

func TestAnOffsetOfABadTypeFailsTheTaskUntilItIsRestarted(t *testing.T) {
	s := scriptOf("in")
	s.batch[0].Offset = connect.Fields{{Name: "ids", Value: connect.List(connect.Int(1))}}
	operate(t, nil, func(p *plant) {
		p.Create("in")
		p.put(scripted)
		assert.Equal(t, `a record's offset may hold only primitives, strings and bytes, but its field "ids" is of the type array`, p.await(connect.Failed, 1)[0].Trace)
		assert.Empty(t, p.Values("in"))

		require.NoError(t, p.api.Restart("c", connect.Restart{IncludeTasks: true, OnlyFailed: true}))
		p.await(connect.Running, 1)
	}, s.plugin())
}

func TestAFileSourceResumesAtItsStoredPosition(t *testing.T) {
	operate(t, connect.Settings{"value.converter": "JsonConverter"}, func(p *plant) {
		file := outside.Stream{Name: "test.txt", IsFile: true}
		p.system.Append(file, outside.Row{Text: "foo\nbar"})
		p.put(connect.Settings{
			"connector.class": "FileStreamSource", "file": file.Name, "topic": "lines",
			"topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": "3",
		})
		p.Until("the lines had come", func() bool { return len(p.Values("lines")) == 2 })
		require.NoError(t, p.api.Restart("c", connect.Restart{IncludeTasks: true}))
		p.Sleep(time.Second)
		assert.Equal(t, []string{`{"position":8}`}, p.Values("offsets"))
		p.system.Append(file, outside.Row{Text: "baz"})
		p.Sleep(5 * time.Second)
		lines := p.Values("lines")
		require.Len(t, lines, 3)
		assert.Equal(t, `{"schema":{"type":"string","optional":false},"payload":"baz"}`, lines[2])
	})
}

var tableSource = connect.Settings{"connector.class": "TableSource", "tables": "a,b", "topic": "in", "tasks.max": "2"}

func TestOnlyAnExactlyOnceSourceSurvivesASleepingWorkerWithoutRepeats(t *testing.T) {
	for support, copies := range map[string]int{"disabled": 6, "enabled": 4} {
		operate(t, connect.Settings{"exactly.once.source.support": support, "scheduled.rebalance.max.delay.ms": "0"}, func(p *plant) {
			p.Create("in")
			p.put(tableSource)
			p.await(connect.Running, 2)
			p.insert("a", "1")
			p.insert("b", "2")
			p.Until("the rows had come", func() bool { return len(p.Values("in")) == 2 })

			p.workers[0].Pause()
			p.api = connect.NewClient(p.Host, p.hire().Address())
			p.insert("a", "3")
			p.insert("b", "4")
			p.Sleep(45 * time.Second)
			assert.Len(t, p.Values("in"), copies, support)
			p.workers[0].Resume()
			p.Sleep(30 * time.Second)
			if support == "enabled" {
				assert.Len(t, p.Values("in"), copies)
			}
		})
	}
}
