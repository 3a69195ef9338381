package jsonl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/lines"
	"github.com/kafsim/kafsim/node/event"
)

// offsetMax leaves room to add to an offset.
const offsetMax = 1 << 62

func (r *reader) addOp(from *op) error {
	h := r.h
	function, outcome := functionNamed(from.Function), slices.Index(outcomes[:], from.Outcome)
	switch {
	case function < 0:
		return fmt.Errorf("%q is no function", lines.Excerpt(from.Function))
	case outcome < 0:
		return fmt.Errorf("type is %q, but must be ok, fail or info", lines.Excerpt(from.Outcome))
	}
	o := history.Op{
		Function: history.Function(function), Outcome: history.Outcome(outcome), Process: or(from.Process, history.NoProcess),
		Error: r.errorID(from.Error), Transaction: from.Transaction, Retried: from.Retried,
	}
	if from.Process == nil && has(o.Function, byClient) {
		return fmt.Errorf("a %s needs a process", from.Function)
	}
	err := cmp.Or(
		inTurn("operation", from.Index, len(h.Ops)), declared("client", o.Process, len(h.Clients), from.Process == nil),
		r.setInstants(&o, from), r.addMarks(&o, from.Marks), checkParts(o.Function, from),
	)
	if err == nil {
		err = r.addParts(&o, from)
	}
	h.Ops = append(roomFor(h.Ops, 1), o)
	return cmp.Or(err, declared("transaction", o.Transaction, len(h.Transactions)+1, false))
}

func functionNamed(name string) int {
	for function := range functions {
		if functions[function].name == name {
			return function
		}
	}
	return -1
}

func (r *reader) errorID(text string) history.ErrorID {
	id, known := r.errorIDs[text]
	if !known {
		id = history.ErrorID(len(r.h.Errors))
		r.errorIDs[text], r.h.Errors = id, append(r.h.Errors, text)
	}
	return id
}

// after converts an instant, which must be later than another.
func (i instant) after(name string, earlier history.Instant) (history.Instant, error) {
	switch {
	case i == nil:
		return never, nil
	case len(i) != 2 || max(i[0], i[1]) == history.Never:
		return never, fmt.Errorf("%s must be [nanoseconds, order]", name)
	case time.Duration(i[0]) < earlier.Time || i[1] <= earlier.Order:
		return never, fmt.Errorf("%s is too early", name)
	}
	return history.Instant{Time: time.Duration(i[0]), Order: i[1]}, nil
}

func (r *reader) setInstants(o *history.Op, from *op) (err error) {
	if from.Invoked == nil || from.Completed == nil && (o.Outcome != history.Info || !has(o.Function, lasting)) {
		return fmt.Errorf("this %s needs both invoked and completed", from.Function)
	}
	if o.Invoked, err = from.Invoked.after("invoked", history.Instant{}); err != nil {
		return err
	}
	if o.Completed, err = from.Completed.after("completed", o.Invoked); err != nil {
		return err
	}
	if at := listedAt(o); at.Order <= r.latest.Order || at.Time < r.latest.Time {
		return errors.New("the operation is earlier than the one before")
	}
	r.latest = listedAt(o)
	return nil
}

func (r *reader) addMarks(o *history.Op, marks []mark) error {
	h, f := r.h, o.Function
	if len(marks) == 0 && has(f, marked) || len(marks) == 1 && !has(f, marked|manyMarks) || len(marks) > 1 && !has(f, manyMarks) {
		return fmt.Errorf("a %s cannot have %d marks", functions[f].name, len(marks))
	}
	o.Marks = history.Span{From: int32(len(h.Marks)), To: int32(len(h.Marks) + len(marks))}
	for _, m := range marks {
		err := cmp.Or(declared("partition", m.Partition, len(h.Partitions), has(f, anyPartition)), checkOffset(m.Offset, history.End))
		if has(f, ofGroup) {
			err = cmp.Or(err, declared("group", m.Group, len(h.Groups), false))
		}
		if err != nil {
			return err
		}
		h.Marks = append(h.Marks, history.Mark(m))
	}
	return nil
}

func checkOffset(offset, lowest int64) error {
	if offset < lowest || offset > offsetMax {
		return fmt.Errorf("%d is no offset", offset)
	}
	return nil
}

// checkParts asks whether an operation has the parts of its function, and no others.
func checkParts(f history.Function, o *op) error {
	var part string
	switch {
	case (o.Send != nil) != (f == history.OpSend):
		part = "send"
	case (o.Trim != nil) != (f == history.OpTrimmed):
		part = "trim"
	case o.Records != nil && f != history.OpPoll && f != history.OpProcessed:
		part = "records"
	case o.Checksums != nil && f != history.OpPoll:
		part = "checksums"
	case o.Committing != nil && f != history.OpTransaction:
		part = "committing"
	default:
		return nil
	}
	return fmt.Errorf("the key %q is missing from this %s, or does not belong to it", part, o.Function)
}

func (r *reader) addParts(o *history.Op, from *op) error {
	h, index := r.h, int32(len(r.h.Ops))
	switch o.Function {
	case history.OpSend:
		return r.addSend(from.Send)
	case history.OpPoll, history.OpProcessed:
		return r.addRecords(o, from)
	case history.OpTransaction:
		committing, err := from.Committing.after("committing", o.Invoked)
		h.Transactions = append(h.Transactions, history.Transaction{Committing: committing, Op: index})
		return cmp.Or(err, inTurn("transaction", int(o.Transaction), len(h.Transactions)))
	case history.OpTrimmed:
		t, m := from.Trim, h.Mark(o)
		h.Trims = append(h.Trims, history.Trim{Broker: t.Broker, Op: index, LogTrimmed: event.LogTrimmed{
			Partition: h.Partitions[m.Partition], StartOffset: m.Offset,
			Reason: t.Reason, WallMillis: t.WallMillis, BytesBefore: t.BytesBefore, BytesAfter: t.BytesAfter,
		}})
	}
	return nil
}

func (r *reader) addSend(s *send) error {
	h := r.h
	err := cmp.Or(
		inTurn("record", int(s.Record), len(h.Sends)+1), declared("partition", s.Partition, len(h.Partitions), true),
		checkOffset(s.Offset, history.NoOffset), declared("record", s.Original, len(h.Sends)+1, false),
	)
	switch {
	case err != nil:
		return err
	case s.Acks < history.AcksAll || s.Acks > history.AcksLeader:
		return fmt.Errorf("acks is %d, but must be -1, 0 or 1", s.Acks)
	case h.Content(s.Original).Original != history.NoRecord:
		return fmt.Errorf("record %d is no original, but was itself sent again", s.Original)
	case s.Input != history.NoRecord:
		err = declared("group", s.Group, len(h.Groups), false)
	}
	h.AddSend(
		history.Send{Offset: s.Offset, Checksum: uint64(s.Checksum), Op: int32(len(h.Ops)), Partition: s.Partition, Acks: s.Acks},
		history.Content{
			Original: s.Original, Input: s.Input, Amount: s.Amount, TimestampMillis: s.TimestampMillis,
			Key: s.Key, Group: s.Group, Tombstone: s.Tombstone,
		})
	return err
}

func (r *reader) addRecords(o *history.Op, from *op) error {
	h := r.h
	if o.Function == history.OpPoll {
		h.Reads = roomFor(h.Reads, len(from.Records))
		o.Reads = history.Span{From: int32(len(h.Reads)), To: int32(len(h.Reads) + len(from.Records))}
	}
	for i, triple := range from.Records {
		if len(triple) != 3 {
			return errors.New("each of records must be [partition, offset, record]")
		}
		if err := cmp.Or(declared("partition", triple[0], len(h.Partitions), false), checkOffset(triple[1], 0)); err != nil {
			return err
		}
		read := history.Read{Partition: history.PartitionID(triple[0]), Offset: triple[1], Record: history.RecordID(triple[2])}
		if o.Function == history.OpProcessed {
			h.Effects = append(h.Effects, history.Effect{Offset: read.Offset, Record: read.Record, Op: int32(len(h.Ops)), Partition: read.Partition})
			continue
		}
		read.Checksum = sentChecksum(h, read.Record, len(h.Ops))
		if other, differs := from.Checksums[i]; differs {
			read.Checksum = uint64(other)
		}
		h.Reads = append(h.Reads, read)
	}
	return nil
}

// roomFor doubles a table that is too full. Left to itself, append would copy a large one five times over.
func roomFor[T any](table []T, count int) []T {
	if len(table)+count > cap(table) {
		return slices.Grow(table, len(table)+count)
	}
	return table
}
