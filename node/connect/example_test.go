package connect_test

import (
	"fmt"
	"time"

	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/connect"
	"github.com/kafsim/kafsim/sim"
)

// counter is a source of the numbers from 1 to 3.
type counter struct {
	context *connect.SourceContext
	last    int64
}

var counterSource = connect.Fields{{Name: "counter", Value: connect.String("first")}}

func newCounter(context *connect.SourceContext) (connect.SourceTask, error) {
	offsets, err := context.Offsets(counterSource)
	if err != nil {
		return nil, err
	}
	last, _ := offsets[0].Get("last").Int()
	return &counter{context, last}, nil
}

func (c *counter) Poll() ([]connect.SourceRecord, error) {
	if !c.context.Sleep(time.Second) || c.last == 3 {
		return nil, nil
	}
	c.last++
	number := connect.Int(c.last)
	return []connect.SourceRecord{{Source: counterSource, Offset: connect.Fields{{Name: "last", Value: number}}, Topic: "numbers", Value: number}}, nil
}

func (*counter) Stop() {}

// printer is a sink that prints when it is flushed.
type printer struct{ held []connect.SinkRecord }

func (p *printer) Put(records []connect.SinkRecord) error {
	p.held = append(p.held, records...)
	return nil
}

func (p *printer) Flush() error {
	for _, record := range p.held {
		fmt.Println(record.Partition, record.Offset, record.Value)
	}
	p.held = nil
	return nil
}

func (*printer) Stop() {}

// A source and a sink of your own, on one worker.
func Example() {
	world := sim.NewWorld(1)
	defer world.Close()
	network := netsim.New(world, netsim.Datacenter())
	cluster, err := node.NewCluster(world, network, node.Options{Brokers: 3, Controllers: 3, Config: config.DefaultBroker()})
	if err != nil {
		panic(err)
	}
	cluster.Start()

	settings := connect.Settings{
		"group.id": "example", "key.converter": "StringConverter", "value.converter": "JsonConverter",
		"config.storage.topic": "configs", "offset.storage.topic": "offsets", "status.storage.topic": "statuses",
	}.Reader()
	workerConfig := connect.ReadWorker(settings, connect.Plugins{Connectors: []connect.Plugin{
		{Class: "Counter", NewSource: newCounter},
		{Class: "Printer", NewSink: func(*connect.Context) (connect.SinkTask, error) { return &printer{}, nil }},
	}})
	if settings.Err() != nil {
		panic(settings.Err())
	}
	process := world.NewMachine("worker", "rack-1").Start("connect")
	worker, err := connect.NewWorker(&client.Host{Process: process, Network: network, Bootstrap: cluster.Bootstrap()}, connect.WorkerOptions{
		Config:     workerConfig,
		Connectors: []connect.Settings{{"name": "in", "connector.class": "Counter"}, {"name": "out", "connector.class": "Printer", "topics": "numbers"}},
	})
	if err != nil {
		panic(err)
	}
	process.Go(func() { fmt.Println(worker.Run()) })
	world.RunFor(90 * time.Second)
	// Output:
	// numbers-0 0 1
	// numbers-0 1 2
	// numbers-0 2 3
}
