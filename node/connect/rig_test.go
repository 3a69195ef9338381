package connect_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/node/connect/internal/testbed"
	"github.com/kafsim/kafsim/node/connect/outside"
	"github.com/kafsim/kafsim/sim"
)

// plant is a cluster, an outside system, and workers with the same settings.
type plant struct {
	*testbed.Site
	t        *testing.T
	config   *connect.WorkerConfig
	system   outside.System
	database *sim.Process
	workers  []*sim.Process
	api      connect.Client // of the first worker
}

var workerSettings = connect.Settings{
	"group.id": "plant", "key.converter": "StringConverter", "value.converter": "StringConverter",
	"config.storage.topic": "configs", "offset.storage.topic": "offsets", "status.storage.topic": "statuses",
	"offset.storage.partitions": "1", "status.storage.partitions": "1",
}

// operate runs a program that has one worker, with some settings of its own and perhaps a plugin.
func operate(t *testing.T, settings connect.Settings, program func(p *plant), plugins ...connect.Plugin) {
	operateWith(t, settings, connect.Plugins{Connectors: append(outside.Plugins("database"), plugins...)}, program)
}

func operateWith(t *testing.T, settings connect.Settings, plugins connect.Plugins, program func(p *plant)) {
	testbed.Run(t, []string{""}, func(sites []*testbed.Site) {
		reader := workerSettings.With(settings).Reader()
		p := &plant{Site: sites[0], t: t, config: connect.ReadWorker(reader, plugins)}
		require.NoError(t, reader.Err())
		p.database = p.World.NewMachine("database", "a").Start("database")
		p.system.Serve(p.database, p.Host.Network)
		p.api = connect.NewClient(p.Host, p.hire().Address())
		program(p)
	})
}

func (p *plant) hire() *connect.Worker {
	process := p.World.NewMachine("worker-"+strconv.Itoa(len(p.workers)+1), "a").Start("worker")
	worker, err := connect.NewWorker(&client.Host{Process: process, Network: p.Host.Network, Bootstrap: p.Host.Bootstrap}, connect.WorkerOptions{Config: p.config})
	require.NoError(p.t, err)
	process.Go(func() { require.NoError(p.t, worker.Run()) })
	p.workers = append(p.workers, process)
	return worker
}

// put creates the connector "c".
func (p *plant) put(settings connect.Settings) {
	p.Until("the connector was put", func() bool {
		err := p.api.Put(settings.With(connect.Settings{"name": "c"}))
		require.NotErrorIs(p.t, err, connect.ErrInvalid)
		return err == nil
	})
}

// await returns the statuses of the connector's tasks, once there are that many and all are in the state.
func (p *plant) await(state connect.State, count int) (tasks []connect.Status) {
	p.Until("the tasks were "+string(state), func() bool {
		status, _ := p.api.Status("c")
		tasks = status.Tasks
		for _, task := range tasks {
			if task.State != state {
				return false
			}
		}
		return len(tasks) == count
	})
	return tasks
}

func (p *plant) insert(table string, texts ...string) {
	for _, text := range texts {
		p.system.Append(outside.Stream{Name: table}, outside.Row{Text: text})
	}
}

func (p *plant) rows(stream outside.Stream) (texts []string) {
	for _, row := range p.system.Rows(stream) {
		texts = append(texts, row.Text)
	}
	return texts
}

// script is a source that hands out one batch, and notes what becomes of it.
type script struct {
	batch   []connect.SourceRecord
	context *connect.SourceContext
	polls   int
	written []time.Duration
}

func (s *script) plugin() connect.Plugin {
	return connect.Plugin{Class: "test.Script", NewSource: func(context *connect.SourceContext) (connect.SourceTask, error) {
		s.context = context
		return s, nil
	}}
}

func (s *script) Poll() ([]connect.SourceRecord, error) {
	if s.polls++; s.polls == 1 {
		return s.batch, nil
	}
	s.context.Sleep(time.Second)
	return nil, nil
}

func (s *script) Written(connect.SourceRecord, client.Receipt) {
	s.written = append(s.written, s.context.Host.Process.Now())
}

func (*script) Committed() {}

func (*script) Stop() {}

// scriptOf has a record for each topic, with the offsets 1 and up.
func scriptOf(topics ...string) *script {
	s := &script{}
	for i, topic := range topics {
		number := connect.Int(int64(i + 1))
		s.batch = append(s.batch, connect.SourceRecord{
			Source: connect.Fields{{Name: "stream", Value: connect.String("s")}}, Offset: connect.Fields{{Name: "n", Value: number}}, Topic: topic, Value: number,
		})
	}
	return s
}
