package log

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/disk"
	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
)

var (
	orders   = event.Partition{Topic: "orders"}
	ordersID = [16]byte{1}
)

// oneRecord is the size of a batch from plain(1).
const oneRecord = 78

// fixture is one machine with one log, which the fixture stands for.
type fixture struct {
	*Log
	t       require.TestingT
	world   *sim.World
	machine *sim.Machine
	disk    *disk.Disk
	process *sim.Process
	files   *disk.FS
	broker  config.Broker
	events  []event.Event
	failure error
	serial  int
}

func newFixture(t require.TestingT, seed uint64, configure ...func(*config.Broker)) *fixture {
	f := &fixture{t: t, world: sim.NewWorld(seed), broker: config.DefaultBroker()}
	f.machine = f.world.NewMachine("broker", "")
	f.disk = disk.New(f.machine, "data", disk.SSD())
	for _, change := range configure {
		change(&f.broker)
	}
	f.start()
	return f
}

func segmentsOf(batches int32) func(*config.Broker) {
	return func(b *config.Broker) { b.Topic.SegmentBytes = batches * oneRecord }
}

func flushEvery(messages int64) func(*config.Broker) {
	return func(b *config.Broker) { b.Topic.FlushMessages = messages }
}

// boot starts a process, which loads nothing yet.
func (f *fixture) boot() *Store {
	if !f.machine.Powered() {
		f.machine.PowerOn()
	}
	f.process = f.machine.Start("broker")
	f.files, f.events = f.disk.Mount(f.process), nil
	store, err := OpenStore(f.process, f.files, Options{
		Broker: f.broker,
		Emit:   func(e event.Event) { f.events = append(f.events, e) },
		Failed: func(err error) { f.failure = err },
	})
	require.NoError(f.t, err)
	return store
}

func (f *fixture) assigned() []Assignment { return []Assignment{{orders, ordersID, f.broker.Topic}} }

func (f *fixture) start() {
	store := f.boot()
	f.await(func(done func()) { store.Load(f.assigned(), done) })
	var err error
	f.Log, err = store.Open(orders, ordersID, f.broker.Topic)
	require.NoError(f.t, err)
}

func (f *fixture) shutDown() {
	f.await(func(done func()) { f.store.Close(7, done) })
	f.process.Kill()
}

func (f *fixture) await(begin func(done func())) {
	finished := false
	begin(func() { finished = true })
	for deadline := f.world.Deadline(time.Second); !finished; f.world.Step() {
		require.NoError(f.t, f.failure)
		require.Less(f.t, f.world.Now(), deadline)
		require.NotEqual(f.t, sim.Never, f.world.NextEventTime())
	}
}

// timed builds a batch of records with these timestamps, and values never used before.
func (f *fixture) timed(timestamps ...int64) record.Batch {
	var builder record.Builder
	for _, timestamp := range timestamps {
		f.serial++
		builder.Append(record.Record{Timestamp: timestamp, Value: fmt.Appendf(nil, "%010d", f.serial)})
	}
	return builder.Build()
}

func (f *fixture) plain(count int) record.Batch {
	return f.timed(slices.Repeat([]int64{f.machine.WallMillis()}, count)...)
}

func (f *fixture) idempotent(id int64, epoch int16, sequence int32, count int) record.Batch {
	batch := f.plain(count)
	batch.SetProducer(id, epoch, sequence)
	return batch
}

func (f *fixture) produce(epoch int32, batch record.Batch) Append {
	appended, err := f.AppendAsLeader(batch, epoch, NoGuard)
	require.NoError(f.t, err)
	return appended
}

// fill appends that many batches of one record.
func (f *fixture) fill(epoch int32, batches int) {
	for range batches {
		f.produce(epoch, f.plain(1))
	}
}

func (f *fixture) refusalOf(records []byte) error {
	_, err := f.AppendAsLeader(records, 0, NoGuard)
	return err
}

// batches reads the whole log.
func (f *fixture) batches() (all []record.Batch) {
	for offset := f.StartOffset(); offset < f.EndOffset(); {
		data, err := f.Read(offset, f.EndOffset(), 1, true)
		require.NoError(f.t, err)
		all = append(all, data)
		offset = record.Batch(data).LastOffset() + 1
	}
	return all
}

func (f *fixture) file(path string) string {
	content, err := f.files.ReadFile(path)
	require.NoError(f.t, err)
	return string(content)
}

// tamper changes the files while the broker is down.
func (f *fixture) tamper(change func(files *disk.FS) error) {
	process := f.machine.Start("operator")
	require.NoError(f.t, change(f.disk.Mount(process)))
	process.Kill()
}

func (f *fixture) flipBit(path string, position int) {
	f.tamper(func(files *disk.FS) error {
		content, err := files.ReadFile(path)
		require.NoError(f.t, err)
		content = slices.Clone(content)
		content[position] ^= 1
		return files.ReplaceFile(path, content)
	})
}

func segmentPath(offset int64) string { return offsetPath("orders-0", offset, logSuffix) }
