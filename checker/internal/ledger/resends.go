package ledger

import "github.com/kafsim/kafsim/checker/history"

// Resends returns, in order, all the sends that carry the same identity as this
// one. It returns nil if there is no other.
func (l *Ledger) Resends(record history.RecordID) []history.RecordID {
	if l.resends == nil {
		return nil
	}
	return l.resends[l.History.Identity(record)]
}

// SentAt returns the order of the instant before which an entry cannot have been
// written. One that was not acknowledged may come from any send of its record.
func (l *Ledger) SentAt(entry *Entry) int64 {
	if entry.Acked {
		return l.SendOp(entry.Record).Invoked.Order
	}
	return l.SendOp(l.History.Identity(entry.Record)).Invoked.Order
}

func (l *Ledger) indexResends() {
	for i := range l.History.Sends {
		record := history.RecordID(i + 1)
		original := l.History.Identity(record)
		if original == record {
			continue
		}
		if l.resends == nil {
			l.resends = map[history.RecordID][]history.RecordID{}
		}
		if l.resends[original] == nil {
			l.resends[original] = []history.RecordID{original}
		}
		l.resends[original] = append(l.resends[original], record)
	}
}

// attribute picks the send that best explains a read: one that is known to be at
// that place, or else the first that could be and is not yet known to be elsewhere.
func (l *Ledger) attribute(poll int32, read *history.Read) history.RecordID {
	best, meritBest := read.Record, -1
	for _, record := range l.resends[read.Record] {
		send, first := l.History.Send(record), l.First(record)
		if send.Op > poll {
			break
		}
		_, known := l.others[place{read.Offset, record, read.Partition}]
		if known || first != None && l.Entries[first].Offset == read.Offset && l.Entries[first].Partition == read.Partition {
			return record
		}
		merit := 0
		for _, holds := range [...]bool{ // the weightiest first
			l.SendOp(record).Outcome != history.Fail,
			send.Partition == history.NoPartition || send.Partition == read.Partition,
			first == None,
			!l.declaredAborted(l.SendOp(record).Transaction),
		} {
			if merit *= 2; holds {
				merit++
			}
		}
		if merit > meritBest {
			best, meritBest = record, merit
		}
	}
	return best
}
