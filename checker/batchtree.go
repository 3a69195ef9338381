package checker

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

const (
	never time.Duration = history.Never
	none  int32         = -1 // an index that refers to nothing
)

// batch is a batch together with all that precedes it in some replica's log.
type batch struct {
	base, last              int64
	appendedAt, committedAt time.Duration
	request                 Request
	epoch                   int32
	crc                     uint32
	leader                  int32 // who appended it, or NoLeader if only followers had it after this parent
	parent, child, sibling  batchID
	committedIn             int32 // the partition's state at committedAt, or none if never committed
	droppedBy               int32 // the first leadership without it, or none while the latest has it
}

type batchID int32

// root is the empty log. It is also the child or sibling of a batch that has none.
const root batchID = 0

// path is a log: the batches from the root, which it leaves out, to its tip. Two
// paths that share a batch share all before it, so one comparison covers a prefix.
type path []batchID

func (p path) tip() batchID {
	if len(p) == 0 {
		return root
	}
	return p[len(p)-1]
}

func (p path) holds(prefix path) bool {
	return len(p) >= len(prefix) && p[:len(prefix)].tip() == prefix.tip()
}

// shared is the length of the common prefix.
func (p path) shared(other path) int {
	length := min(len(p), len(other))
	if p.holds(other[:length]) {
		return length
	}
	return sort.Search(length, func(i int) bool { return p[i] != other[i] })
}

const chunkSize = 256

// batchTree stores every log that a partition's replicas ever had, each common
// prefix once.
type batchTree struct {
	chunks   [][]batch // so that growing copies little; the first starts small, for idle partitions
	size     int32
	byOffset []batchID // by rising base offset; built on demand
	spanMax  int64     // the largest last-base in byOffset
}

func newBatchTree() batchTree {
	return batchTree{chunks: [][]batch{{{last: -1}}}, size: 1}
}

func (t *batchTree) at(id batchID) *batch { return &t.chunks[id/chunkSize][id%chunkSize] }

func (t *batchTree) add(b batch) batchID {
	if t.size%chunkSize == 0 {
		t.chunks = append(t.chunks, make([]batch, 0, chunkSize))
	}
	chunk := &t.chunks[len(t.chunks)-1]
	*chunk = append(*chunk, b)
	t.size++
	return batchID(t.size - 1)
}

// extend returns the batch that e appends after parent, adding it if it is new.
func (t *batchTree) extend(parent batchID, e event.Appended) batchID {
	for id := t.at(parent).child; id != root; id = t.at(id).sibling {
		if b := t.at(id); b.base == e.BaseOffset && b.last == e.LastOffset && b.epoch == e.Epoch && b.crc == e.CRC {
			return id
		}
	}
	id := t.add(batch{
		base: e.BaseOffset, last: e.LastOffset, epoch: e.Epoch, crc: e.CRC, leader: event.NoLeader,
		parent: parent, sibling: t.at(parent).child, committedIn: none, droppedBy: none,
	})
	t.at(parent).child = id
	return id
}

// end is the offset after a log's last record.
func (t *batchTree) end(log path) int64 { return t.at(log.tip()).last + 1 }

// below returns the batches of a log that lie wholly below an offset.
func (t *batchTree) below(log path, offset int64) path {
	if t.end(log) <= offset {
		return log
	}
	// The offset is nearly always close to the end, and the rest of the log is not in the CPU's cache.
	from := len(log)
	for stride := 1; from > 0 && t.end(log[:from]) > offset; stride *= 2 {
		from = max(from-stride, 0)
	}
	return log[:from+sort.Search(len(log)-from, func(i int) bool { return t.at(log[from+i]).last >= offset })]
}

func (t *batchTree) pathTo(tip batchID) path {
	var log path
	for id := tip; id != root; id = t.at(id).parent {
		log = append(log, id)
	}
	slices.Reverse(log)
	return log
}

// covering returns the batches that include an offset, oldest first.
func (t *batchTree) covering(offset int64) []batchID {
	if indexed := batchID(len(t.byOffset)); indexed+1 < batchID(t.size) {
		for id := indexed + 1; id < batchID(t.size); id++ {
			t.byOffset = append(t.byOffset, id)
			t.spanMax = max(t.spanMax, t.at(id).last-t.at(id).base)
		}
		slices.SortFunc(t.byOffset, func(a, b batchID) int { return cmp.Compare(t.at(a).base, t.at(b).base) })
	}
	var found []batchID
	from := sort.Search(len(t.byOffset), func(i int) bool { return t.at(t.byOffset[i]).base >= offset-t.spanMax })
	for _, id := range t.byOffset[from:] {
		if b := t.at(id); b.base > offset {
			break
		} else if b.last >= offset {
			found = append(found, id)
		}
	}
	slices.Sort(found)
	return found
}
