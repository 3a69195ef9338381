package program

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// monitorGap is the average time between two end-offset queries.
const monitorGap = 250 * time.Millisecond

// Queue uses Kafka as a queue. Producers offer records at a steady rate, each
// consumer reads every partition, and a monitor watches the end offsets.
//
// Its phases are Prepare, Offer, Settle and ReadAll.
type Queue struct {
	rig       *Rig
	operator  *sim.Process
	producers []*writer
	consumers []*reader
	sealer    *writer
	monitor   *reader
	auditor   *reader

	writing, reading crew
	ends             []int64 // by history.PartitionID, once the logs are final
}

// NewQueue starts the clients' processes.
func NewQueue(rig *Rig) (*Queue, error) {
	q, s := &Queue{rig: rig, operator: rig.Operator.Process}, rig.Scenario
	for _, partition := range rig.Partitions {
		rig.Recorder.Partition(partition) // so that ids are indexes of rig.Partitions
	}
	var problems [5]error
	for i, machine := range rig.Clients {
		if host := rig.start(machine, "application"); i < s.Workload.Producers {
			producer, err := newWriter(rig, host, machine.Name(), s.Producer)
			q.producers, problems[0] = append(q.producers, producer), err
		} else {
			consumer, err := newReader(rig, host, machine.Name(), s.Consumer)
			q.consumers, problems[1] = append(q.consumers, consumer), err
		}
	}
	safe, impatient, thorough := config.DefaultProducer(), config.DefaultConsumer(), config.DefaultConsumer()
	safe.RequestBytesMax, safe.BufferMemory, safe.Compression = s.Producer.RequestBytesMax, s.Producer.BufferMemory, s.Producer.Compression
	impatient.APITimeout = time.Second
	q.sealer, problems[2] = newWriter(rig, rig.Operator, "operator", safe)
	q.monitor, problems[3] = newReader(rig, rig.Operator, "monitor", impatient)
	q.auditor, problems[4] = newReader(rig, rig.Operator, "the final read", thorough)
	return q, errors.Join(problems[:]...)
}

// Prepare has each producer write to each partition once. A partition takes any
// sequence number from a producer that it does not know, so one that pipelines
// its very first batches can leave a hole (KAFKA-14359).
func (q *Queue) Prepare(deadline time.Duration) error {
	var cause error
	for _, w := range q.producers {
		q.writing.add(w.process, func() {
			_, err := w.touch(q.rig.Partitions)
			cause = cmp.Or(cause, err)
		})
	}
	for _, r := range q.consumers {
		if err := r.assignAll(); err != nil {
			return err
		}
		q.reading.add(r.process, func() {
			for q.ends == nil || !r.reached(q.ends) {
				r.poll()
			}
		})
	}
	if !q.writing.wait(q.operator, deadline) {
		cause = errors.New("it had no outcome in time")
	}
	if cause != nil {
		return fmt.Errorf("a write failed before any fault: %w", cause)
	}
	return nil
}

// Offer runs the traffic, and returns at the end.
func (q *Queue) Offer(end time.Duration) {
	gap := time.Second * time.Duration(len(q.producers)) / time.Duration(q.rig.Scenario.Workload.Rate)
	for _, w := range q.producers {
		q.writing.add(w.process, func() {
			w.offer(gap, end)
			_ = w.producer.Flush() // each send records its own outcome
		})
	}
	q.operator.Go(func() {
		for random := q.operator.Rand("monitor"); q.operator.Now() < end; q.operator.Sleep(random.Between(0, 2*monitorGap)) {
			q.monitor.endOffset(sim.Pick(random, q.rig.Partitions))
		}
	})
	q.operator.Sleep(end - q.operator.Now())
}

// Settle lets the open sends end, and has each partition take a new write.
func (q *Queue) Settle(deadline time.Duration) {
	recorder := q.rig.Recorder
	recorder.Heal(deadline)
	if !q.writing.wait(q.operator, deadline) {
		return
	}
	shares := make([][]client.Partition, len(q.producers))
	for i, partition := range q.rig.Partitions {
		recorder.ExpectWrite(history.PartitionID(i), deadline)
		shares[i%len(shares)] = append(shares[i%len(shares)], partition)
	}
	for i, w := range q.producers {
		q.writing.add(w.process, func() { w.insist(shares[i], deadline) })
	}
	q.writing.wait(q.operator, deadline)
}

// ReadAll is the final read. The consumers must reach the end as well.
func (q *Queue) ReadAll(deadline time.Duration) error {
	if q.rig.Scenario.Producer.Acks != config.AcksAll {
		// Once a write with acks=all is acknowledged, all before it is committed.
		q.writing.add(q.operator, func() { q.sealer.insist(slices.Clone(q.rig.Partitions), deadline) })
		q.writing.wait(q.operator, deadline)
	}
	if err := cmp.Or(q.auditor.assignAll(), q.auditor.consumer.SeekToBeginning()); err != nil {
		return err
	}
	recorder := q.rig.Recorder
	reads := make([]history.FinalRead, len(q.rig.Partitions))
	for i := range reads {
		reads[i] = recorder.FinalRead(q.auditor.name, history.PartitionID(i), deadline)
	}
	ends, known := q.findEnds(deadline)
	for i, end := range ends {
		for _, r := range q.consumers {
			if known[i] {
				recorder.ExpectCatchUp(r.name, history.PartitionID(i), end, deadline)
			}
		}
	}
	q.ends = ends
	for q.operator.Now() < deadline && !q.auditor.reached(ends) {
		q.auditor.poll()
	}
	for i, read := range reads {
		if known[i] && q.auditor.positions[i] >= ends[i] {
			recorder.FinalReadOK(read, ends[i])
		}
	}
	if !q.reading.wait(q.operator, deadline) || slices.Contains(known, false) {
		q.operator.Sleep(deadline - q.operator.Now())
	}
	return nil
}

// findEnds spends at most half of the time left, so that a partition without a
// leader does not keep the others from being read.
func (q *Queue) findEnds(deadline time.Duration) (ends []int64, known []bool) {
	giveUp := (q.operator.Now() + deadline) / 2
	ends, known = slices.Repeat([]int64{-1}, len(q.rig.Partitions)), make([]bool, len(q.rig.Partitions))
	for slices.Contains(known, false) && q.operator.Now() < giveUp {
		for i, partition := range q.rig.Partitions {
			if known[i] {
				continue
			}
			if end, ok := q.monitor.endOffset(partition); ok {
				ends[i], known[i] = end, true
			} else {
				q.operator.Sleep(retryPause)
			}
		}
	}
	return ends, known
}
