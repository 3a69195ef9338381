// Package ledger works out, from a history, which record was seen where and
// which of those sightings still hold. Every analysis of a history starts here.
package ledger

import (
	"cmp"
	"slices"

	"github.com/kafsim/kafsim/checker/history"
)

// None is an index that refers to nothing.
const None int32 = -1

// Entry says that some client saw a record at an offset.
type Entry struct {
	Offset      int64
	Record      history.RecordID // the send that put it there, or NoRecord
	Partition   history.PartitionID
	Poll        int32 // the operation that first read it, or None
	Altered     int32 // the operation that first read it with a wrong checksum, or None
	Next        int32 // another entry of the same record, or None
	Acked       bool  // the record's send was acknowledged with this place
	Final       bool  // the final read returned it
	Contested   bool  // another entry has the same place
	Hidden      bool  // its transaction is not known to have committed, and the final read lacks it
	Dispensable bool  // compaction or retention may have removed it
	Absent      bool  // the final read proves it missing, and it is not dispensable
	Gone        bool  // it is proven not to be in the log any more
	Trusted     bool  // it is in the log, as far as anyone can tell; never with Gone or Hidden
}

// Log is what is known about one partition.
type Log struct {
	Entries       []int32   // by rising offset
	Trusted       []int32   // those of Entries that are trusted
	Queries       []int32   // the end-offset operations, in the order they completed
	StableQueries []int32   // likewise, for the last stable offset
	Scans         []int32   // the operations of those that finished
	Trims         []int32   // those of History.Trims that went further than any before
	Keys          [][]int32 // of a compacted log: the entries of each key, by rising offset
	Policy        history.Policy
	Transactional bool  // some transaction wrote to it
	FinalRead     int32 // the operation, or None
	Damaged       bool  // some entry is gone or contested

	finalProcess history.Process
	finalNext    int64   // the final read has covered every offset below
	endMax       int64   // the highest end offset that anyone was given
	removable    maxTree // of a compacted log: RemovableAt for each of Trusted
}

// Ledger indexes one history.
type Ledger struct {
	History *history.History
	Entries []Entry
	Logs    []Log   // by PartitionID
	OfRead  []int32 // the entry of each of History.Reads

	Transactions []Transaction // see Transaction for the lookup

	committedPolls []int32                                 // by entry; nil without transactions
	supersededAt   []int64                                 // by entry; nil without compaction
	resends        map[history.RecordID][]history.RecordID // all the sends of each record that has several
	ofRecord       []int32                                 // the first entry of each send, or None
	// others finds the entries that ofRecord does not, which a healthy run lacks.
	others map[place]int32
}

type place struct {
	offset    int64
	record    history.RecordID
	partition history.PartitionID
}

// New builds the ledger of a history.
func New(h *history.History) *Ledger {
	l := &Ledger{
		History:  h,
		Entries:  make([]Entry, 0, len(h.Sends)),
		Logs:     make([]Log, len(h.Partitions)),
		OfRead:   make([]int32, len(h.Reads)),
		ofRecord: slices.Repeat([]int32{None}, len(h.Sends)),
		others:   map[place]int32{},
	}
	for i := range l.Logs {
		l.Logs[i] = Log{FinalRead: None, Policy: h.Policies[h.Partitions[i].Topic], finalProcess: history.NoProcess}
	}
	l.indexResends()
	for i := range h.Sends {
		if send := &h.Sends[i]; send.Offset >= 0 && send.Partition != history.NoPartition {
			l.Entries[l.enter(place{send.Offset, history.RecordID(i + 1), send.Partition})].Acked = true
		}
	}
	for i := range h.Ops {
		l.addOp(int32(i))
	}
	for i := range l.Logs {
		log := &l.Logs[i]
		slices.SortFunc(log.Entries, func(a, b int32) int {
			return cmp.Or(cmp.Compare(l.Entries[a].Offset, l.Entries[b].Offset), cmp.Compare(a, b))
		})
	}
	l.indexTransactions()
	l.indexTrims()
	l.indexKeys()
	for i := range l.Logs {
		l.findAbsent(&l.Logs[i])
	}
	l.settleTransactions()
	for i := range l.Logs {
		l.judge(&l.Logs[i])
		l.indexRemovable(&l.Logs[i])
	}
	return l
}

// First returns the first entry of a record, or None. It is the acknowledged one
// if there is one, and Entry.Next leads to the others.
func (l *Ledger) First(record history.RecordID) int32 { return l.ofRecord[record-1] }

// SendOp returns the operation that sent a record.
func (l *Ledger) SendOp(record history.RecordID) *history.Op {
	return &l.History.Ops[l.History.Sends[record-1].Op]
}

// ReadAt returns the order of the instant when an entry was first read, or Never.
func (l *Ledger) ReadAt(entry *Entry) int64 {
	if entry.Poll == None {
		return history.Never
	}
	return l.History.Ops[entry.Poll].Completed.Order
}

// SeenAt returns the order of the instant when an entry was first read or acknowledged.
func (l *Ledger) SeenAt(entry *Entry) int64 {
	if !entry.Acked {
		return l.ReadAt(entry)
	}
	return min(l.ReadAt(entry), l.SendOp(entry.Record).Completed.Order)
}

// Promised tells whether an acknowledgement said that the entry is committed.
func (l *Ledger) Promised(entry *Entry) bool {
	return entry.Acked && l.History.Send(entry.Record).Acks == history.AcksAll
}

// FinalReadCovers tells whether a final read that began after the given instant
// reached the end of the log. An open transaction can stop it short of that.
func (l *Ledger) FinalReadCovers(log *Log, order int64) bool {
	if log.FinalRead == None {
		return false
	}
	op := &l.History.Ops[log.FinalRead]
	return op.Outcome == history.OK && order < op.Invoked.Order && (!log.Transactional || log.finalNext >= log.endMax)
}

func (l *Ledger) addOp(index int32) {
	h := l.History
	switch op := &h.Ops[index]; op.Function {
	case history.OpPoll:
		for read := op.Reads.From; read < op.Reads.To; read++ {
			l.OfRead[read] = l.addRead(index, &h.Reads[read])
		}
	case history.OpEndOffset:
		log := &l.Logs[h.Mark(op).Partition]
		log.Queries, log.endMax = append(log.Queries, index), max(log.endMax, h.Mark(op).Offset)
	case history.OpStableOffset:
		log := &l.Logs[h.Mark(op).Partition]
		log.StableQueries = append(log.StableQueries, index)
	case history.OpScan:
		if log := &l.Logs[h.Mark(op).Partition]; op.Outcome == history.OK {
			log.Scans = append(log.Scans, index)
		}
	case history.OpFinalRead:
		log := &l.Logs[h.Mark(op).Partition]
		log.FinalRead, log.finalProcess, log.finalNext = index, op.Process, h.Mark(op).Offset
	}
}

func (l *Ledger) addRead(poll int32, read *history.Read) int32 {
	op := &l.History.Ops[poll]
	record, send := read.Record, l.History.Send(read.Record)
	if send == nil || send.Op > poll {
		record = history.NoRecord
	} else if l.resends != nil {
		record = l.attribute(poll, read)
	}
	index := l.enter(place{read.Offset, record, read.Partition})
	entry := &l.Entries[index]
	if entry.Poll == None {
		entry.Poll = poll
	}
	if record != history.NoRecord && read.Checksum != send.Checksum && entry.Altered == None {
		entry.Altered = poll
	}
	if log := &l.Logs[read.Partition]; op.Process == log.finalProcess {
		entry.Final = true
		log.finalNext = max(log.finalNext, read.Offset+1)
	}
	return index
}

// enter returns the entry for a place, which it adds if it is new.
func (l *Ledger) enter(at place) int32 {
	first := None
	if at.record != history.NoRecord {
		if first = l.First(at.record); first == None {
			l.ofRecord[at.record-1] = l.add(at)
			return l.First(at.record)
		}
		if entry := &l.Entries[first]; entry.Offset == at.offset && entry.Partition == at.partition {
			return first
		}
	}
	index, known := l.others[at]
	if !known {
		index = l.add(at)
		l.others[at] = index
		if first != None {
			l.Entries[index].Next, l.Entries[first].Next = l.Entries[first].Next, index
		}
	}
	return index
}

func (l *Ledger) add(at place) int32 {
	index := int32(len(l.Entries))
	l.Entries = append(l.Entries, Entry{
		Offset: at.offset, Record: at.record, Partition: at.partition, Poll: None, Altered: None, Next: None,
	})
	l.Logs[at.partition].Entries = append(l.Logs[at.partition].Entries, index)
	return index
}
