// Package streamstest tests a topology on a simulated cluster of one broker:
// write its input, start instances, let them settle, and read what they have committed.
package streamstest

import (
	"cmp"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/streams"
	"github.com/kafsim/kafsim/sim"
)

const (
	patience = 10 * time.Minute // of simulated time
	tick     = 100 * time.Millisecond
	// quietTime outlasts a heartbeat and a fetch, by which instances learn of more to do.
	quietTime = 4 * time.Second
)

// Bed is a cluster and the instances that run against it. Its methods advance simulated time, and fail the test if they cannot do their job.
type Bed struct {
	World *sim.World

	test     testing.TB
	operator *client.Host
	disks    map[string]machineDisk // by machine
	workers  []*Worker
}

type machineDisk struct {
	*disk.Disk
	machine *sim.Machine
}

// Worker is an instance in a process of its own.
type Worker struct {
	*streams.Instance
	Process *sim.Process
	Disk    *disk.Disk
	Err     error // what Run returned, once the process has ended
}

// New starts a cluster that has these topics, each with that many partitions.
func New(test testing.TB, partitions int32, topics ...string) *Bed {
	test.Helper()
	b := &Bed{World: sim.NewWorld(1), test: test, disks: map[string]machineDisk{}}
	test.Cleanup(b.World.Close)
	network, settings := netsim.New(b.World, netsim.Datacenter()), config.DefaultBroker()
	settings.Groups.TopicPartitions, settings.Groups.TopicReplicationFactor = 1, 1
	settings.Transactions.TopicPartitions, settings.Transactions.TopicReplicationFactor, settings.Transactions.TopicMinInsyncReplicas = 1, 1, 1
	cluster, err := node.NewCluster(b.World, network, node.Options{Brokers: 1, Controllers: 1, Config: settings})
	if err != nil {
		test.Fatal(err)
	}
	cluster.Start()
	b.operator = &client.Host{Process: b.World.NewMachine("operator", "rack-1").Start("operator"), Network: network, Bootstrap: cluster.Bootstrap()}
	b.CreateTopics(partitions, topics...)
	return b
}

// CreateTopics makes topics that keep their records, however old.
func (b *Bed) CreateTopics(partitions int32, topics ...string) {
	b.test.Helper()
	b.do(func() error {
		admin, err := client.NewAdmin(b.operator, config.DefaultProducer().Client, time.Minute)
		if err != nil {
			return err
		}
		defer admin.Close()
		for _, name := range topics {
			err = errors.Join(err, admin.CreateTopics(client.NewTopic{Name: name, Partitions: partitions, ReplicationFactor: 1, Settings: map[string]string{"retention.ms": "-1"}}))
		}
		return err
	})
}

// Write returns once the records have been acknowledged.
func (b *Bed) Write(records ...client.Record) {
	b.test.Helper()
	b.do(func() (failure error) {
		producer, err := client.NewProducer(b.operator, config.DefaultProducer())
		for n := 0; n < len(records) && err == nil; n++ {
			err = producer.Send(records[n], func(_ client.Receipt, err error) { failure = cmp.Or(failure, err) })
		}
		if err == nil {
			err = producer.Close(time.Minute)
		}
		return cmp.Or(err, failure)
	})
}

// Start runs an instance from the next step of simulated time on. One on a machine that was named before finds its disk as it was left.
func (b *Bed) Start(machine string, topology *streams.Topology, settings streams.Settings) *Worker {
	b.test.Helper()
	if b.disks[machine].Disk == nil {
		fresh := b.World.NewMachine(machine, "rack-1")
		b.disks[machine] = machineDisk{disk.New(fresh, "state", disk.SSD()), fresh}
	}
	w := &Worker{Disk: b.disks[machine].Disk, Process: b.disks[machine].machine.Start(fmt.Sprint(machine, "#", len(b.workers)))}
	host := &client.Host{Process: w.Process, Network: b.operator.Network, Bootstrap: b.operator.Bootstrap}
	if w.Instance, w.Err = streams.NewInstance(host, w.Disk.Mount(w.Process), topology, settings); w.Err != nil {
		b.test.Fatal(w.Err)
	}
	w.Process.Go(func() {
		w.Err = w.Run()
		w.Process.After(0, w.Process.Kill)
	})
	b.workers = append(b.workers, w)
	return w
}

// Settle runs until no live instance has anything left to do.
func (b *Bed) Settle() {
	b.test.Helper()
	deadline := b.World.Deadline(patience)
	for busyAt := b.World.Now(); b.World.Now() < busyAt+quietTime; b.World.RunFor(tick) {
		for _, w := range b.workers {
			if !w.Process.Alive() || w.Pending() == "" {
				continue
			}
			if busyAt = b.World.Now(); busyAt >= deadline {
				b.test.Fatalf("after %v, the instance on %s has yet to %s", patience, w.Process.Machine().Name(), w.Pending())
			}
		}
	}
}

// Read returns a topic's committed records, by partition.
func (b *Bed) Read(topic string) (records []client.ConsumerRecord) {
	b.test.Helper()
	b.do(func() error {
		settings := config.DefaultConsumer()
		settings.Isolation, settings.OffsetReset, settings.AutoCreateTopics, settings.FetchWaitMax = config.ReadCommitted, config.ResetEarliest, false, time.Millisecond
		consumer, err := client.NewConsumer(b.operator, settings)
		if err != nil {
			return err
		}
		defer consumer.Close()
		partitions, err := consumer.PartitionsFor(topic)
		for n := 0; n < len(partitions) && err == nil; n++ {
			records, err = readOn(consumer, client.Partition{Topic: topic, Index: int32(n)}, records)
		}
		return err
	})
	return records
}

func readOn(consumer *client.Consumer, partition client.Partition, records []client.ConsumerRecord) ([]client.ConsumerRecord, error) {
	err := consumer.Assign(partition)
	for err == nil {
		if lag, known := consumer.CurrentLag(partition); known && lag == 0 {
			break
		}
		var polled []client.ConsumerRecord
		polled, err = consumer.Poll(time.Millisecond)
		records = append(records, polled...)
	}
	return records, err
}

// do runs a job that may block.
func (b *Bed) do(job func() error) {
	b.test.Helper()
	done, err := false, client.ErrTimedOut
	b.operator.Process.Go(func() { err, done = job(), true })
	for deadline := b.World.Deadline(patience); !done && b.World.Now() < deadline; {
		b.World.RunFor(time.Millisecond)
	}
	if err != nil {
		b.test.Fatal(err)
	}
}
