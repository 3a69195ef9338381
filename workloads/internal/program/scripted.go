package program

import (
	"errors"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/ksql"
	"github.com/kafsim/kafsim/node/registry"
	"github.com/kafsim/kafsim/node/streams"
)

// arrivalsTopic is told in which order rows reach each join and grouping. No script can name it.
const arrivalsTopic = ksql.InternalPrefix + "arrivals"

// scripted is the program ksql: a stream processor whose topology and oracle come from a script.
type scripted struct {
	*streaming
	script *ksql.Script
	given  []ksql.Input // by the script and the input file
	drawn  []string     // the topics whose records are made up
	loaded bool         // each of the given records has an outcome

	schemas map[*instance]*registry.Client
}

func newScripted(rig *Rig) (_ Program, err error) {
	p := &scripted{schemas: map[*instance]*registry.Client{}}
	if p.script, err = rig.Scenario.CompileScript(); err != nil {
		return nil, err
	}
	input := rig.Scenario.Workload.Input
	if p.given, err = p.script.Inputs(input); err != nil {
		return nil, err
	}
	job := streamJob{topology: p.topology, record: p.draw, evaluate: p.evaluate}
	job.partitions, job.replicas = map[string]int32{arrivalsTopic: 1}, map[string]int16{}
	for _, topic := range p.script.Topics() {
		job.partitions[topic.Name], job.replicas[topic.Name] = int32(topic.Partitions), int16(topic.Replicas)
		if input == "" && !topic.Written && !slices.ContainsFunc(p.given, func(i ksql.Input) bool { return i.Topic() == topic.Name }) {
			p.drawn = append(p.drawn, topic.Name)
		}
	}
	p.streaming = newStreaming(rig, job)
	return p, nil
}

// registryOf returns the instance's own client, or nil if the script needs none.
func (p *scripted) registryOf(i *instance) *registry.Client {
	if p.schemas[i] == nil && p.script.UsesRegistry() {
		p.schemas[i] = p.rig.Registry.client(i)
	}
	return p.schemas[i]
}

func (p *scripted) topology(i *instance) *streams.Topology {
	return p.script.Topology(ksql.Environment{Schemas: p.registryOf(i), Trail: arrivalsTopic})
}

// draw has no record while the registry is out of reach.
func (p *scripted) draw(w *writer, topic string) (client.Record, bool) {
	if !slices.Contains(p.drawn, topic) {
		return client.Record{}, false
	}
	workload := p.rig.Scenario.Workload
	record, err := p.script.Draw(w.random, topic, workload.Keys, w.process.WallMillis()).Record(p.registryOf(w.instance))
	if w.random.Percent(workload.Garbage) {
		record.Value = []byte("\"\xff") // which is no text, no number and no start of a schema's id
	}
	return record, err == nil
}

func (p *scripted) Offer(end time.Duration) {
	if p.loaded = len(p.given) == 0; !p.loaded {
		p.rig.Operator.Process.Go(func() { p.load(end) })
	}
	p.streaming.Offer(end)
}

// load sends each given record once, in order, from a machine that no fault strikes, so that every seed has the
// same input. It spreads them over the faults, unless they are only the background of drawn records.
func (p *scripted) load(end time.Duration) {
	settings := p.rig.Scenario.Producer
	settings.TransactionalID, settings.InFlightMax = "", 1
	settings.BlockMax, settings.DeliveryTimeout = WaitMax, max(settings.DeliveryTimeout, WaitMax)
	w := newWriter(p.rig.operatorInstance("loader"), settings)
	start := w.process.Now()
	for n, input := range p.given {
		if due := start + (end-start)/time.Duration(len(p.given))*time.Duration(n); len(p.drawn) == 0 && due > w.process.Now() {
			w.process.Sleep(due - w.process.Now())
		}
		record, err := input.Record(p.registryOf(w.instance))
		for errors.Is(err, client.ErrTimedOut) {
			record, err = input.Record(p.registryOf(w.instance))
		}
		if err != nil {
			p.rig.doubt("record %d of the input could not be serialized: %v", n+1, err)
			continue
		}
		p.send(w, record, func(err error) {
			if err != nil {
				p.rig.doubt("record %d of the input could not be written: %v", n+1, err)
			}
		})
	}
	must(w.producer.Flush())
	p.loaded = true
	p.rig.announce()
}

func (p *scripted) Settle(deadline time.Duration) {
	p.streaming.Settle(deadline)
	if !p.rig.await(p.rig.Operator.Process, deadline, func() bool { return p.loaded }) {
		p.rig.doubt("the input could not be written in time")
	}
}

func (p *scripted) evaluate(input []client.ConsumerRecord, outputs map[string][]client.ConsumerRecord) (expected []checker.Expected) {
	environment := ksql.Environment{Schemas: p.registryOf(p.rig.operatorInstance("evaluator")), Trail: arrivalsTopic}
	results, err := p.script.Evaluate(slices.Concat(input, outputs[arrivalsTopic]), environment)
	if err != nil {
		p.rig.doubt("the queries could not be evaluated: %v", err)
	} else if !slices.ContainsFunc(results, func(r ksql.Result) bool { return len(r.Rows)+len(outputs[r.Topic]) > 0 }) {
		p.rig.doubt("no query gave a row, so there was nothing to compare: see whether the input fits the script")
	}
	for _, result := range results {
		want := checker.Expected{Topic: result.Topic, Table: result.Table, Show: func(key, value []byte) checker.Row { return checker.Row(result.Show(key, value)) }}
		for _, row := range result.Rows {
			want.Rows = append(want.Rows, checker.Row(row))
		}
		expected = append(expected, want)
	}
	return expected
}
