package program

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/workloads/scenario"
)

// feed has the producers offer records at a steady rate, outside transactions.
type feed struct {
	rig    *Rig
	topics []scenario.Topic
	// write sends one record to a topic. A program may replace it before prepare.
	write func(w *writer, topic string)
	// exclusive lets nothing else into the topics. In place of warming up, producers then keep one request in flight.
	exclusive bool

	end      time.Duration // of the traffic; zero until it begins
	probeBy  time.Duration // zero until the probes begin
	probes   [][]client.Partition
	progress []feedStep // by producer
	failure  error      // of a write before any fault
}

type feedStep uint8

const (
	feedStarting feedStep = iota
	feedReady
	feedDrained
	feedProbed
)

func newFeed(rig *Rig, topics []scenario.Topic) *feed {
	return &feed{
		rig: rig, topics: topics, progress: make([]feedStep, len(rig.Producers)),
		write: func(w *writer, topic string) { w.send(topic, nil, nil) },
	}
}

func (f *feed) prepare(deadline time.Duration) error {
	for number, application := range f.rig.Producers {
		application.launch(func(i *instance) { f.produce(number, i) })
	}
	if !f.await(feedReady, deadline) {
		f.failure = errors.New("it had no outcome in time")
	}
	if f.failure != nil {
		return fmt.Errorf("a write failed before any fault: %w", f.failure)
	}
	return nil
}

// begin lets the traffic run until the end. It does not block.
func (f *feed) begin(end time.Duration) {
	f.end = end
	f.rig.announce()
}

// settle lets the open sends end, and has each partition take a new write.
func (f *feed) settle(deadline time.Duration) {
	if !f.await(feedDrained, deadline) || f.exclusive {
		return
	}
	f.probes = make([][]client.Partition, len(f.rig.Producers))
	for i, partition := range f.partitions() {
		f.rig.Recorder.ExpectWrite(f.rig.Recorder.Partition(partition), deadline)
		f.probes[i%len(f.probes)] = append(f.probes[i%len(f.probes)], partition)
	}
	f.probeBy = deadline
	f.rig.announce()
	f.await(feedProbed, deadline)
}

// seal makes sure that all that was acknowledged is committed: once a write
// with acks=all is acknowledged, so is all before it.
func (f *feed) seal(deadline time.Duration) {
	theirs, settings := f.rig.Scenario.Producer, config.DefaultProducer()
	if theirs.Acks != config.AcksAll {
		settings.RequestBytesMax, settings.BufferMemory, settings.Compression = theirs.RequestBytesMax, theirs.BufferMemory, theirs.Compression
		now := f.rig.Operator.Process.Now()
		newWriter(f.rig.operatorInstance("operator"), settings).insist(f.partitions(), now+(deadline-now)/4)
	}
}

func (f *feed) partitions() []client.Partition {
	return slices.DeleteFunc(slices.Clone(f.rig.Partitions()), func(p client.Partition) bool {
		return !slices.ContainsFunc(f.topics, func(topic scenario.Topic) bool { return topic.Name == p.Topic })
	})
}

func (f *feed) await(step feedStep, deadline time.Duration) bool {
	return f.rig.await(f.rig.Operator.Process, deadline, func() bool {
		return allCalm(f.rig.Producers) && slices.Min(f.progress) >= step
	})
}

func (f *feed) warmUp(w *writer, topic string) error {
	if f.exclusive {
		return nil
	}
	return w.warmUp(topic)
}

// produce is one instance's life. One that starts late goes through the same steps.
func (f *feed) produce(number int, i *instance) {
	settings := f.rig.Scenario.Producer
	settings.TransactionalID = ""
	if f.exclusive {
		settings.InFlightMax = 1
	}
	w := newWriter(i, settings)
	reach := func(step feedStep) {
		if i.application.current == i {
			f.progress[number] = step
			f.rig.announce()
		}
	}
	reach(feedStarting)
	if f.end == 0 {
		for _, topic := range f.topics {
			w.awaitMetadata(topic.Name)
			f.failure = cmp.Or(f.warmUp(w, topic.Name), f.failure)
		}
	}
	reach(feedReady)
	if i.await(func() bool { return f.end != 0 }) {
		gap := time.Second * time.Duration(len(f.rig.Producers)) / time.Duration(f.rig.Scenario.Workload.Rate)
		write := func(topic string) { f.write(w, topic) }
		if f.rig.Scenario.Workload.Resend {
			write = (&resender{writer: w}).send
		}
		w.pace(gap, f.end, func() {
			if topic := f.topics[w.random.Int(len(f.topics))].Name; f.warmUp(w, topic) == nil {
				write(topic)
			}
		})
	}
	must(w.producer.Flush())
	reach(feedDrained)
	if i.await(func() bool { return f.probeBy != 0 }) {
		w.insist(f.probes[number], f.probeBy)
		reach(feedProbed)
	}
	i.await(func() bool { return false })
}
