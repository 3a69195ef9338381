package simulated

import (
	"time"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/netsim"
	"github.com/kafsim/kafsim/node"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/bench/hardware"
	"github.com/kafsim/kafsim/workloads/bench/internal/processor"
)

// host is a machine whose work costs time.
type host struct {
	processor *processor.Processor
	// network is the one thread that serves all of a client's connections. It is nil on a broker.
	network  *processor.Thread
	produces bool
	// writtenAt is when a broker's disk will have written all that has been appended.
	writtenAt time.Duration
}

func (r *run) addHost(machine *sim.Machine) *host {
	cpu, h := &r.profile.CPU, &host{}
	if first := r.hosts[r.cluster.Nodes()[0].Machine()]; cpu.Shared && first != nil {
		h.processor = first.processor
	} else {
		h.processor = processor.New(r.world, machine.Name(), cpu.Cores, time.Duration(cpu.Wake))
	}
	r.hosts[machine] = h
	return h
}

func perKiB(cost hardware.Time, bytes int64) time.Duration {
	return time.Duration(int64(cost) * bytes / 1024)
}

// meter charges the messages of one end of a connection to threads.
type meter struct {
	run  *run
	host *host
	// thread reads and writes the socket. A broker's end hands each request on to handler, which is nil on the other end.
	thread, handler *processor.Thread
	crossesRacks    bool
	perMessage, kib hardware.Time
}

// meterFor leaves the controllers' traffic and the operator's free.
func (r *run) meterFor(end netsim.End) netsim.Meter {
	machine, cpu := end.Process.Machine(), &r.profile.CPU
	h := r.hosts[machine]
	if h == nil || r.hosts[end.Peer] == nil || end.Port != node.DataPort {
		return nil
	}
	m := &meter{run: r, host: h, crossesRacks: machine.Rack() != end.Peer.Rack()}
	switch {
	case end.Accepted: // a network thread reads, a handler works, and the network thread answers
		m.thread, m.perMessage, m.kib = h.processor.NewThread(), cpu.Broker.Request/3, cpu.Broker.KiB
		m.handler = h.processor.NewThread()
	case h.network == nil: // a follower has a fetcher thread for each leader
		m.thread, m.perMessage, m.kib = h.processor.NewThread(), cpu.Client.Request/2, cpu.Broker.KiB
	default:
		m.thread, m.perMessage, m.kib = h.network, cpu.Client.Request/2, cpu.Client.KiB
	}
	return m
}

func (m *meter) cost(bytes int) time.Duration {
	return time.Duration(m.perMessage) + perKiB(m.kib, int64(bytes))
}

func (m *meter) Receive(bytes int, paid func()) {
	if m.handler == nil {
		m.thread.Do(m.cost(bytes), paid)
		return
	}
	// With acks=0 there is no answer to hold the next request back.
	m.handler.Then(func() {
		m.thread.Do(m.cost(bytes), func() { m.handler.Do(time.Duration(m.perMessage), paid) })
	})
}

func (m *meter) Send(bytes int, paid func()) {
	sample := &m.run.sample
	if sample.NetworkBytes += int64(bytes); m.crossesRacks {
		sample.CrossRackBytes += int64(bytes)
	}
	if m.host.produces {
		sample.Requests++
	}
	// An answer waits for the append that led to it, a parked fetch's too.
	if cause := m.host.processor.Current(); m.handler != nil && cause != nil {
		cause.Then(func() { m.thread.Do(m.cost(bytes), paid) })
		return
	}
	m.thread.Do(m.cost(bytes), paid)
}

// appended charges a batch to the thread that brought it, which also waits if the disk has fallen behind.
func (r *run) appended(h *host, batch event.Appended) {
	broker, records := &r.profile.CPU.Broker, batch.LastOffset-batch.BaseOffset+1
	cost := time.Duration(broker.Batch)
	if batch.AsLeader && r.totals.offered > 0 {
		plain := record.HeaderSize + records*r.totals.plainBytes/r.totals.offered
		cost += time.Duration(records)*time.Duration(broker.Record) + perKiB(r.costs.leader[batch.Partition.Topic], plain)
		r.sample.Batched(records, int64(batch.Bytes), plain)
	}
	disk, now := sim.Bandwidth(r.profile.Disk.Bandwidth), r.world.Now()
	h.writtenAt = max(h.writtenAt, now) + disk.TimeFor(int(batch.Bytes))
	if thread := h.processor.Current(); thread != nil {
		thread.Do(cost, nil)
		if resume := h.writtenAt - disk.TimeFor(int(min(r.profile.Disk.Dirty, dataBytesMax))); resume > now {
			thread.WaitUntil(resume)
		}
	}
}

// codecCosts are for a KiB of uncompressed records.
type codecCosts struct {
	producer         hardware.Time
	leader, consumer map[string]hardware.Time // by topic
}

// A leader decompresses to validate, and compresses again if the topic wants another codec.
func (r *run) codecCosts() codecCosts {
	cpu, sent := &r.profile.CPU, r.Scenario.Producer.Compression
	codecs := map[config.Compression]hardware.Codec{
		config.CompressionGzip: cpu.Gzip, config.CompressionSnappy: cpu.Snappy, config.CompressionLZ4: cpu.LZ4, config.CompressionZstd: cpu.Zstd,
	}
	costs := codecCosts{producer: codecs[sent].Compress, leader: map[string]hardware.Time{}, consumer: map[string]hardware.Time{}}
	for _, topic := range r.Scenario.Topics {
		settings, _ := r.Scenario.Broker.Topic.With(topic.Settings) // they have been resolved
		costs.leader[topic.Name], costs.consumer[topic.Name] = codecs[sent].Decompress, codecs[sent].Decompress
		if stored := settings.Compression; stored != config.CompressionProducer && stored != sent {
			costs.leader[topic.Name] += codecs[stored].Compress
			costs.consumer[topic.Name] = codecs[stored].Decompress
		}
	}
	return costs
}
