package program

import (
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/config"
)

// tail has each of some consumers read every partition, without a group. An
// instance that is started again begins where auto.offset.reset says.
type tail struct {
	rig          *Rig
	applications []*Application
	// partitions lists those to read: all, unless a program replaces it before start.
	partitions func() []client.Partition

	readers []*reader // of the latest instances
	ends    []logEnd  // nil until the logs are final
}

func newTail(rig *Rig, applications []*Application) *tail {
	return &tail{rig: rig, applications: applications, partitions: rig.Partitions, readers: make([]*reader, len(applications))}
}

func (t *tail) start() {
	settings := t.rig.Consumer
	settings.GroupID, settings.GroupInstanceID = "", ""
	for number, application := range t.applications {
		application.launch(func(i *instance) { t.follow(number, i, settings) })
	}
}

func (t *tail) follow(number int, i *instance, settings config.Consumer) {
	r := newReader(i, settings)
	if i.application.current == i {
		t.readers[number] = r
	}
	for assigned := 0; !i.stopping; r.poll() {
		if partitions := t.partitions(); len(partitions) > assigned {
			r.assign(partitions)
			assigned = len(partitions)
		}
		if t.ends != nil {
			t.rig.announce()
		}
	}
}

// catchUp expects each consumer to reach the ends, and reports whether they did.
func (t *tail) catchUp(ends []logEnd, deadline time.Duration) bool {
	operator, recorder := t.rig.Operator.Process, t.rig.Recorder
	t.rig.await(operator, deadline, func() bool { return allCalm(t.applications) })
	operator.Sleep(0) // an instance that has just started has no reader yet
	partitions := t.partitions()
	ends = slices.DeleteFunc(slices.Clone(ends), func(end logEnd) bool { return !slices.Contains(partitions, end.partition) })
	t.ends = ends
	for _, r := range t.readers {
		for _, end := range ends {
			recorder.ExpectCatchUp(r.id, recorder.Partition(end.partition), end.offset, deadline)
		}
	}
	return t.rig.await(operator, deadline, func() bool {
		return !slices.ContainsFunc(t.readers, func(r *reader) bool { return !r.reached(ends...) })
	})
}
