package program

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/streams"
	"github.com/kafsim/kafsim/sim"
)

// streamJob is an application for a stream processor. The scenario's topics are its inputs.
type streamJob struct {
	// topology is called for each instance, so that its serdes may hold clients.
	topology func(*instance) *streams.Topology
	// partitions and replicas have the numbers of those outputs that do not take the first topic's.
	partitions map[string]int32
	replicas   map[string]int16
	// record makes the next input, or reports that there is none. It may change the topic.
	record func(w *writer, topic string) (client.Record, bool)
	// evaluate is the oracle, and may block. It gets the committed input in an order that keeps each partition's,
	// and the one in which each task took them. Outputs holds each output's committed records, by topic.
	evaluate func(input []client.ConsumerRecord, outputs map[string][]client.ConsumerRecord) []checker.Expected
}

// streaming has the producers feed a job, and runs an instance of it on each consumer's machine.
type streaming struct {
	rig      *Rig
	job      streamJob
	plan     *streams.Topology // the operator's copy
	settings streams.Settings
	feed     *feed
	audit    *audit
	archive  *archive

	workers      []*worker // some of which may have died
	restorations map[client.Partition][]checker.Restoration
	skipped      map[place]bool
	halted       error // the first that ended an instance
	interruption error // the latest
}

// worker is one instance of the job.
type worker struct {
	*instance
	processor *streams.Instance
	directory string
}

func newStreaming(rig *Rig, job streamJob) *streaming {
	p := &streaming{
		rig: rig, job: job, settings: rig.Scenario.StreamsSettings(), feed: newFeed(rig, rig.Scenario.Topics), audit: newAudit(rig),
		restorations: map[client.Partition][]checker.Restoration{}, skipped: map[place]bool{},
	}
	rig.Trail = newTrail(p.settings.Guarantee)
	p.archive = newArchive(rig, p.settings.ApplicationID)
	rig.archive = p.archive
	p.feed.write, p.feed.exclusive = p.write, true // a probe is in neither the job's format nor its key's partition
	return p
}

func (p *streaming) write(w *writer, topic string) {
	if record, more := p.job.record(w, topic); more {
		p.send(w, record, nil)
	}
}

func (p *streaming) send(w *writer, record client.Record, done func(error)) {
	w.payloads.identify(p.rig.Recorder.NextRecord())
	record.Headers = slices.Concat(w.payloads.headers, record.Headers)
	w.sendRecord(record, done)
}

func (p *streaming) Prepare(deadline time.Duration) error {
	p.plan = p.job.topology(p.rig.operatorInstance("planner"))
	if err := cmp.Or(p.plan.Err(), p.createOutputs()); err != nil {
		return err
	}
	for _, application := range p.rig.Consumers {
		application.launch(p.work)
	}
	for operator := p.rig.Operator.Process; p.unrest() != nil; operator.Sleep(monitorGap) {
		if p.halted != nil || operator.Now() >= deadline {
			return fmt.Errorf("the stream processor did not start, even without faults: %w", cmp.Or(p.halted, p.interruption, p.unrest()))
		}
	}
	changelogs := slices.SortedFunc(maps.Keys(p.restorations), comparePartitions)
	if err := p.archive.start(slices.Concat(p.plan.Inputs(), p.plan.Outputs()), p.plan.Subscription(p.settings.ApplicationID), changelogs); err != nil {
		return err
	}
	return p.feed.prepare(deadline)
}

// createOutputs makes them like the first topic, but to keep all that they get.
func (p *streaming) createOutputs() error {
	first := p.rig.Scenario.Topics[0]
	admin, err := client.NewAdmin(p.rig.Operator, p.rig.Scenario.Producer.Client, time.Minute)
	must(err)
	defer admin.Close()
	settings := map[string]string{}
	maps.Copy(settings, first.Settings)
	maps.Copy(settings, map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"})
	for _, name := range p.plan.Outputs() {
		topic := client.NewTopic{
			Name: name, Settings: settings,
			Partitions: cmp.Or(p.job.partitions[name], int32(first.Partitions)), ReplicationFactor: cmp.Or(p.job.replicas[name], int16(first.Replicas)),
		}
		if err := admin.CreateTopics(topic); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return fmt.Errorf("an output could not be created: %w", err)
		}
	}
	return nil
}

// work is one instance's life.
func (p *streaming) work(i *instance) {
	w, settings := &worker{instance: i, directory: p.freeDirectory(i.application)}, p.settings
	settings.StateDirectory, settings.Producer.ClientID, settings.Consumer.ClientID = w.directory, i.name, i.name
	p.workers = append(slices.DeleteFunc(p.workers, func(w *worker) bool { return !w.process.Alive() }), w)
	var err error
	if w.processor, err = streams.NewInstance(i.host, i.application.disk().Mount(i.process), p.job.topology(i), settings); err == nil {
		w.processor.Observer, i.onStop = p.observe(w), w.processor.Stop
		if !i.stopping {
			err = w.processor.Run()
		}
	}
	if err != nil && !i.stopping && p.halted == nil {
		p.halted = err
		p.report(checker.ProcessingHalted, err, "At %v %s stopped: %v", i.process.Now().Round(time.Millisecond), i.name, err)
	}
}

// freeDirectory stands for the lock on a state directory: a zombie keeps its own, so its replacement starts afresh.
func (p *streaming) freeDirectory(a *Application) string {
	for number := 1; ; number++ {
		name := "state-" + strconv.Itoa(number)
		if !slices.ContainsFunc(p.workers, func(w *worker) bool { return w.application == a && w.directory == name && w.process.Alive() }) {
			return name
		}
	}
}

func (p *streaming) observe(w *worker) streams.Observer {
	current := &stint{process: w.name}
	w.process.OnExit(func() { current.cut(w.process.Now(), nil) })
	return streams.Observer{
		Started: func(start streams.Start) {
			if start.Generation != current.generation {
				current = &stint{process: w.name, generation: start.Generation}
			}
			for _, s := range start.Stores {
				p.restorations[s.Changelog] = append(p.restorations[s.Changelog], checker.Restoration{
					Process: w.name, Time: w.process.Now(), Position: s.To, Entries: s.Entries, Compacted: p.archive.compacted[s.Changelog],
				})
			}
		},
		Processing: func(record client.ConsumerRecord) { p.rig.Trail.processing(current, record, w.process.Now()) },
		Skipped: func(bad *streams.UndecodableError) {
			if at := placeOf(bad.Record); !p.skipped[at] {
				p.skipped[at] = true
				p.report(checker.SkippedRecord, bad, "At %v %s skipped a record: %v", w.process.Now().Round(time.Millisecond), w.name, bad)
			}
		},
		Sent: func(_ string, key []byte) { p.rig.Trail.sent(current, key) },
		Interrupted: func(err error) {
			p.interruption = err
			current.cut(w.process.Now(), err)
		},
	}
}

func (p *streaming) report(kind checker.Kind, cause error, format string, details ...any) {
	p.rig.Report(checker.Anomaly{
		Kind: kind, Count: 1, Time: p.rig.Operator.Process.Now(), Group: p.settings.ApplicationID,
		Stream: &checker.StreamFault{Err: cause}, Detail: strings.TrimRight(fmt.Sprintf(format, details...), ".") + ".",
	})
}

// unrest is nil if each machine runs one instance, which knows of nothing left to do.
func (p *streaming) unrest() error {
	for _, a := range p.rig.Consumers {
		at := slices.IndexFunc(p.workers, func(w *worker) bool { return w.instance == a.current && w.processor != nil })
		if at < 0 || !a.calm() {
			return fmt.Errorf("%s did not run exactly one instance", a.machine.Name())
		}
		if pending := p.workers[at].processor.Pending(); pending != "" {
			return fmt.Errorf("%s had yet to %s", p.workers[at].name, pending)
		}
	}
	return nil
}

func (p *streaming) Offer(end time.Duration) {
	p.feed.begin(end)
	p.audit.watch(end)
}

func (p *streaming) Settle(deadline time.Duration) { p.feed.settle(deadline) }

func (p *streaming) ReadAll(deadline time.Duration) {
	if _, complete := p.audit.readAll(deadline); !complete {
		p.audit.sitOut(deadline)
	}
	operator, patience := p.rig.Operator.Process, timeToAbort(p.rig.Scenario)+timeToExpel(p.rig)
	for deadline += patience; p.halted == nil; operator.Sleep(2 * monitorGap) {
		switch pending := cmp.Or(p.archive.seal(), p.unrest()); {
		case pending == nil:
			p.judge()
			return
		case operator.Now() >= deadline:
			p.report(checker.Stuck, p.interruption, "Long after the faults had healed, the stream processor had not finished: %v", pending)
			return
		}
	}
}

func (p *streaming) judge() {
	var input []client.ConsumerRecord
	for _, topic := range p.plan.Inputs() {
		input = append(input, p.archive.topic(topic)...)
	}
	outputs := map[string][]client.ConsumerRecord{}
	for _, topic := range p.plan.Outputs() {
		outputs[topic] = p.archive.topic(topic)
	}
	for _, expected := range p.job.evaluate(p.rig.Trail.interleave(input), outputs) {
		sim.Assert(slices.Contains(p.plan.Outputs(), expected.Topic), "results are expected only in the topology's outputs")
		p.rig.Report(checker.Results(expected, committed(outputs[expected.Topic]))...)
	}
	for _, partition := range slices.SortedFunc(maps.Keys(p.restorations), comparePartitions) {
		p.rig.Report(checker.Stores(p.archive.changelog(partition), p.restorations[partition])...)
	}
}
