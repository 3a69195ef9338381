package trail

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
	"github.com/kafsim/kafsim/reports/internal/journal"
	"github.com/kafsim/kafsim/workloads"
)

// Logs is the replicas' logs of a partition around the place where they diverge.
type Logs struct {
	Partition event.Partition
	Time      time.Duration // just before a replica lost the offset
	Replicas  []string
	Rows      []Row
}

// Row is one offset: what each replica held, and last what the leader held at the end of the run.
type Row struct {
	Offset   int64
	AfterGap bool // offsets before it are left out
	Cells    []Cell
}

// Cell is what a log holds at an offset.
type Cell struct {
	Present  bool
	Epoch    int32
	Record   history.RecordID // NoRecord for a marker
	Doomed   bool             // the log of the end has something else there, or nothing
	Followed bool
}

// Content names what a present cell holds.
func (c Cell) Content() string {
	if c.Record == history.NoRecord {
		return "marker"
	}
	return fmt.Sprintf("record %d", c.Record)
}

// logsOf plays a partition's events. It has the epoch of each offset of each replica.
type logsOf struct {
	partition event.Partition
	epochs    map[int32]map[int64]int32
	leader    int32
}

// endings has the log of each partition as its last leader held it at the end of the run.
type endings struct {
	events []workloads.Event
	known  map[event.Partition]map[int64]int32
}

func (e *endings) of(partition event.Partition) map[int64]int32 {
	if e.known == nil {
		e.known = map[event.Partition]map[int64]int32{}
	}
	if _, known := e.known[partition]; !known {
		logs := newLogs(partition)
		for _, entry := range e.events {
			logs.observe(entry.Entry)
		}
		e.known[partition] = logs.epochs[logs.leader]
	}
	return e.known[partition]
}

// lasts reports whether nothing cut a slot off for good. Retention and compaction do not count.
func (e *endings) lasts(s slot) bool {
	epoch, kept := e.of(s.partition)[s.offset]
	return kept && epoch == s.epoch
}

// divergence looks for the first time that a replica lost an offset of the story for good.
func (f *follower) divergence(w *wire, truth map[int64]int32) *Logs {
	offsets := []int64{f.anomaly.Offset}
	for _, p := range f.placements {
		if p.partition == f.partition {
			offsets = append(offsets, p.offset)
		}
	}
	logs := newLogs(f.partition)
	for _, e := range f.Events {
		partition, end, _ := cutOf(e.Event)
		for _, offset := range offsets {
			epoch, held := logs.epochs[e.Node][offset]
			if lasting, kept := truth[offset]; held && partition == f.partition && end <= offset && (!kept || lasting != epoch) {
				return f.compare(w, logs, truth, e.Entry, offset)
			}
		}
		logs.observe(e.Entry)
	}
	return nil
}

func newLogs(partition event.Partition) *logsOf {
	return &logsOf{partition: partition, epochs: map[int32]map[int64]int32{}}
}

func (l *logsOf) observe(e event.Entry) {
	if partition, end, ok := cutOf(e.Event); ok && partition == l.partition {
		if l.epochs[e.Node] == nil {
			l.epochs[e.Node] = map[int64]int32{}
		}
		maps.DeleteFunc(l.epochs[e.Node], func(offset int64, _ int32) bool { return offset >= end })
	}
	switch what := e.Event.(type) {
	case event.BecameLeader:
		if what.Partition == l.partition {
			l.leader = e.Node
		}
	case event.Appended:
		for offset := what.BaseOffset; what.Partition == l.partition && offset <= what.LastOffset; offset++ {
			l.epochs[e.Node][offset] = what.Epoch // a log is opened before it is written
		}
	}
}

// compare shows the offsets around the start of what the loser held in vain, around the story's offset, and around the end.
func (f *follower) compare(w *wire, logs *logsOf, truth map[int64]int32, loss event.Entry, offset int64) *Logs {
	doomed := func(log map[int64]int32, offset int64) bool {
		epoch, held := log[offset]
		lasting, kept := truth[offset]
		return held && (!kept || lasting != epoch)
	}
	first, last := offset, offset
	for doomed(logs.epochs[loss.Node], first-1) {
		first--
	}
	for doomed(logs.epochs[loss.Node], last+1) {
		last++
	}
	shown := []int64{first - 2, first - 1, first, first + 1, first + 2, offset - 1, offset, offset + 1, last - 1, last, last + 1}
	slices.Sort(shown)
	shown = slices.DeleteFunc(slices.Compact(shown), func(offset int64) bool { return offset < 0 })

	compared := &Logs{Partition: f.partition, Time: loss.Time}
	var columns []map[int64]int32
	for _, node := range slices.Sorted(maps.Keys(logs.epochs)) {
		compared.Replicas, columns = append(compared.Replicas, journal.Node(node)), append(columns, logs.epochs[node])
	}
	for i, offset := range shown {
		row := Row{Offset: offset, AfterGap: i > 0 && shown[i-1] < offset-1}
		for _, log := range append(columns, truth) {
			cell := Cell{Doomed: doomed(log, offset)}
			if cell.Epoch, cell.Present = log[offset]; cell.Present {
				cell.Record = w.contents[slot{f.partition, offset, cell.Epoch}]
				cell.Followed = f.follows(cell.Record)
			}
			row.Cells = append(row.Cells, cell)
		}
		compared.Rows = append(compared.Rows, row)
	}
	return compared
}
