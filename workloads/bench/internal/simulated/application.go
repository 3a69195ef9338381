package simulated

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/kafsim/kafsim/internal/record"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/bench/internal/processor"
	"github.com/kafsim/kafsim/workloads/internal/traffic"
)

const (
	// burstTime is how much work on overdue records a producer pays for at once.
	burstTime  = 20 * time.Microsecond
	retryPause = 100 * time.Millisecond
)

// application is a producer's or a consumer's program.
type application struct {
	*client.Host
	run    *run
	host   *host
	thread *processor.Thread
	worked sim.Signal
	notify func()
}

func newApplication(r *run, clients *client.Host, h *host) *application {
	a := &application{Host: clients, run: r, host: h, thread: h.processor.NewThread()}
	a.notify = a.worked.Notify
	return a
}

// work blocks until the application's thread has spent that much on a core.
func (a *application) work(cost time.Duration) {
	a.thread.Do(cost, a.notify)
	a.Process.Wait(&a.worked, sim.Never)
}

func (a *application) awaitStart() {
	r := a.run
	r.ready++
	r.changed.Notify()
	a.Process.Await(&r.changed, sim.Never, func() bool { return r.start != 0 })
}

// produce runs until the world ends. As in Java, a second thread does the sending.
func (a *application) produce(number int) error {
	r, source := a.run, a.run.Source(number)
	a.host.network, a.host.produces = a.host.processor.NewThread(), true
	settings := r.Scenario.Producer
	settings.TransactionalID = ""
	producer, err := client.NewProducer(a.Host, settings)
	if err != nil {
		return err
	}
	if err := a.touchPartitions(producer, source); err != nil {
		return fmt.Errorf("no write succeeds: %w", err)
	}
	a.awaitStart()

	cost := time.Duration(r.profile.CPU.Client.Record) + perKiB(r.costs.producer, int64(r.RecordSize()))
	burstMax := max(1, int64(burstTime/cost))
	for sent := int64(0); ; {
		count := a.awaitDue(number, sent, burstMax)
		due := a.Process.Now()
		a.work(time.Duration(count) * cost)
		for range count {
			if r.Rate > 0 {
				due = r.start + r.Due(number, sent)
			}
			a.send(producer, source, due)
			sent++
		}
	}
}

// touchPartitions makes the connections, and shows whether the cluster takes such records at all.
func (a *application) touchPartitions(producer *client.Producer, source *traffic.Source) (failure error) {
	for _, partition := range a.run.Scenario.Stage().Partitions {
		_, key, value := source.Next(0)
		touch := client.Record{Topic: partition.Topic, Partition: &partition.Index, Key: key, Value: value}
		done := func(_ client.Receipt, err error) { failure = cmp.Or(failure, err) }
		err := producer.Send(touch, done)
		for ; errors.Is(err, client.ErrTimedOut); err = producer.Send(touch, done) { // max.block.ms may be very short
			a.Process.Sleep(retryPause)
		}
		if err != nil {
			return err
		}
	}
	err := producer.Flush()
	return cmp.Or(err, failure)
}

// awaitDue blocks until a record is due, and returns how many are.
func (a *application) awaitDue(number int, sent, countMax int64) (count int64) {
	r := a.run
	for r.Backlogged(r.totals.acked, r.totals.consumed) {
		a.Process.Sleep(time.Millisecond)
	}
	switch r.Rate {
	case traffic.Flood:
		return countMax
	case traffic.Serial:
		return 1
	}
	if wait := r.start + r.Due(number, sent) - a.Process.Now(); wait > 0 {
		a.Process.Sleep(wait)
	}
	for count < countMax && r.start+r.Due(number, sent+count) <= a.Process.Now() {
		count++
	}
	return count
}

func (a *application) send(producer *client.Producer, source *traffic.Source, due time.Duration) {
	r := a.run
	topic, key, value := source.Next(due)
	size := len(value)
	r.totals.offered++
	r.totals.plainBytes += int64(new(record.Builder).SizeWith(record.Record{Key: key, Value: value}) - record.HeaderSize)
	done := func(_ client.Receipt, err error) {
		if r.sample.Sent(size, r.world.Now()-due, err); err == nil {
			r.totals.acked++
		}
	}
	if next := (client.Record{Topic: topic, Key: key, Value: value}); r.Rate == traffic.Serial {
		done(producer.SendAndWait(next))
	} else if err := producer.Send(next, done); err != nil {
		done(client.Receipt{}, err)
	}
}

// consume runs until the world ends. One thread both fetches and takes the records apart.
func (a *application) consume(number int) error {
	r, share := a.run, a.run.Share(number)
	a.host.network = a.thread
	if len(share) == 0 {
		a.awaitStart()
		return nil
	}
	settings := r.Scenario.Consumer
	settings.GroupID, settings.AutoCommit = "", false
	consumer, err := client.NewConsumer(a.Host, settings)
	if err != nil {
		return err
	}
	if err := cmp.Or(consumer.Assign(share...), consumer.SeekToBeginning()); err != nil {
		return err
	}
	a.Process.Go(a.awaitStart)
	for {
		records, err := consumer.Poll(time.Minute)
		if err != nil {
			return fmt.Errorf("a consumer cannot read: %w", err)
		}
		a.take(records, number%r.Readings())
	}
}

func (a *application) take(records []client.ConsumerRecord, reading int) {
	r := a.run
	cost := time.Duration(len(records)) * time.Duration(r.profile.CPU.Client.Record)
	for from, to := 0, 0; from < len(records); from = to {
		partition, bytes := records[from].Partition, 0
		for ; to < len(records) && records[to].Partition == partition; to++ {
			bytes += len(records[to].Key) + len(records[to].Value)
		}
		cost += perKiB(r.costs.consumer[partition.Topic], int64(bytes))
		r.read[partition][reading] = records[to-1].Offset + 1
	}
	a.work(cost)
	for i := range records {
		if due, _ := traffic.DueOf(records[i].Value); due > 0 {
			r.sample.Read(r.world.Now() - due)
			r.totals.consumed++
		}
	}
}
