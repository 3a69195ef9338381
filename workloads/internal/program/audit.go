package program

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
	"github.com/kafsim/kafsim/sim"
)

// monitorGap is the average time between two end-offset queries.
const monitorGap = 250 * time.Millisecond

// audit is the operator's own reading: it watches the end offsets during the
// faults, and reads everything at the end.
type audit struct {
	rig     *Rig
	process *sim.Process
	monitor *reader
}

// logEnd is where a partition ends, once nothing writes to it any more.
type logEnd struct {
	partition client.Partition
	offset    int64
}

func newAudit(rig *Rig) *audit {
	return &audit{rig: rig, process: rig.Operator.Process, monitor: newMonitor(rig.operatorInstance("monitor"))}
}

// newMonitor returns a reader for asking about offsets, which soon gives up.
func newMonitor(i *instance) *reader {
	impatient := config.DefaultConsumer()
	impatient.APITimeout = time.Second
	return newReader(i, impatient)
}

// watch asks for end offsets at random, and returns at the end.
func (a *audit) watch(end time.Duration) {
	a.process.Go(func() {
		for random := a.process.Rand("monitor"); a.process.Now() < end; a.process.Sleep(random.Between(0, 2*monitorGap)) {
			a.monitor.endOffset(sim.Pick(random, a.rig.Partitions()))
		}
	})
	a.process.Sleep(end - a.process.Now())
}

// readAll is the final read, by a fresh consumer. It returns the ends of the
// partitions that have one, and whether it read all there is.
func (a *audit) readAll(deadline time.Duration) (ends []logEnd, complete bool) {
	recorder, partitions := a.rig.Recorder, slices.Clone(a.rig.Partitions())
	settings := config.DefaultConsumer()
	settings.Isolation = config.ReadCommitted
	settings.OffsetReset = config.ResetEarliest // retention may overtake it
	r := newReader(a.rig.operatorInstance("the final read"), settings)
	r.assign(partitions)
	must(r.consumer.SeekToBeginning())
	reads := map[client.Partition]history.FinalRead{}
	for _, partition := range partitions {
		reads[partition] = recorder.FinalRead(r.id, recorder.Partition(partition), deadline)
	}
	// A partition without a leader must not take all the time.
	ends = a.findEnds(partitions, (a.process.Now()+deadline)/2)
	// Each is done as soon as it is read, so that one which is stuck does not make the others late.
	for unread := slices.Clone(ends); ; r.poll() {
		unread = slices.DeleteFunc(unread, func(end logEnd) bool {
			if r.reached(end) {
				recorder.FinalReadOK(reads[end.partition], end.offset)
			}
			return r.reached(end)
		})
		if len(unread) == 0 || a.process.Now() >= deadline {
			return ends, len(ends) == len(partitions) && len(unread) == 0
		}
	}
}

func (a *audit) findEnds(partitions []client.Partition, deadline time.Duration) (ends []logEnd) {
	for open := slices.Clone(partitions); len(open) > 0 && a.process.Now() < deadline; open = open[1:] {
		if offset, ok := a.monitor.endOffset(open[0]); ok {
			ends = append(ends, logEnd{open[0], offset})
		} else {
			open = append(open, open[0])
			a.process.Sleep(retryPause)
		}
	}
	return ends
}

// sitOut waits for the deadline, since only then is what is missing an anomaly.
func (a *audit) sitOut(deadline time.Duration) { a.process.Sleep(deadline - a.process.Now()) }
