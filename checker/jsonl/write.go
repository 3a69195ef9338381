package jsonl

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/kafsim/kafsim/checker/history"
)

// Write writes a history and the faults of its run. Equal histories give equal bytes.
func Write(out io.Writer, h *history.History, faults []history.Fault) error {
	buffer := bufio.NewWriter(out)
	w := writer{History: h, encoder: json.NewEncoder(buffer), effects: h.Effects, trims: h.Trims}
	w.err = w.encoder.Encode(header{producer, version})
	w.declare()
	for _, f := range faults {
		w.put(line{Fault: &fault{f.Kind, f.Target, f.Start, unless(f.End, history.Never)}})
	}
	for i := range h.Ops {
		w.put(line{Op: w.op(i)})
	}
	w.put(line{End: &end{h.End, len(h.Ops)}})
	if w.err != nil {
		return w.err
	}
	return buffer.Flush()
}

type writer struct {
	*history.History
	encoder *json.Encoder
	err     error
	sent    history.RecordID // the latest that was written
	effects []history.Effect // those still to write
	trims   []history.Trim   // likewise
}

func (w *writer) put(l line) {
	if w.err == nil {
		w.err = w.encoder.Encode(l)
	}
}

// unless leaves out the value that stands for nothing.
func unless[T comparable](value, nothing T) *T {
	if value == nothing {
		return nil
	}
	return &value
}

func instantOf(at history.Instant) instant {
	if at == never {
		return nil
	}
	return instant{int64(at.Time), at.Order}
}

func (w *writer) declare() {
	for id, p := range w.Partitions {
		w.put(line{Partition: &partition{id, p.Topic, p.Index}})
	}
	for _, topic := range slices.Sorted(maps.Keys(w.Policies)) {
		p := w.Policies[topic]
		w.put(line{Policy: &policy{topic, p.Compacted, p.RetentionMillis, p.RetentionBytes}})
	}
	for id, g := range w.Groups {
		w.put(line{Group: &group{id, g.Name, g.Topics, g.Promise&history.AtLeastOnce != 0, g.Promise&history.AtMostOnce != 0, g.Promise&history.HandsOver != 0}})
	}
	for id, c := range w.Clients {
		w.put(line{Client: &client{id, c.Name, c.TransactionalID, c.InstanceID, unless(c.Group, history.NoGroup), c.Isolation == history.ReadCommitted}})
	}
}

func (w *writer) op(index int) *op {
	from := &w.Ops[index]
	o := &op{
		Index: index, Function: functions[from.Function].name, Outcome: outcomes[from.Outcome], Process: unless(from.Process, history.NoProcess),
		Invoked: instantOf(from.Invoked), Completed: instantOf(from.Completed),
		Error: w.Errors[from.Error], Transaction: from.Transaction, Retried: from.Retried,
	}
	for _, m := range w.MarksOf(from) {
		o.Marks = append(o.Marks, mark(m))
	}
	switch from.Function {
	case history.OpSend:
		w.sent++
		s, c := w.Send(w.sent), w.Content(w.sent)
		o.Send = &send{
			w.sent, s.Partition, s.Offset, s.Acks, checksum(s.Checksum),
			c.Original, c.Input, c.Group, c.Amount, c.TimestampMillis, c.Key, c.Tombstone,
		}
	case history.OpPoll:
		o.Checksums = map[int]checksum{}
		for i, read := range w.ReadsOf(from) {
			o.Records = append(o.Records, []int64{int64(read.Partition), read.Offset, int64(read.Record)})
			if read.Checksum != sentChecksum(w.History, read.Record, index) {
				o.Checksums[i] = checksum(read.Checksum)
			}
		}
	case history.OpProcessed:
		for ; len(w.effects) > 0 && int(w.effects[0].Op) == index; w.effects = w.effects[1:] {
			o.Records = append(o.Records, []int64{int64(w.effects[0].Partition), w.effects[0].Offset, int64(w.effects[0].Record)})
		}
	case history.OpTransaction:
		o.Committing = instantOf(w.Transaction(from.Transaction).Committing)
	case history.OpTrimmed:
		t := w.trims[0]
		o.Trim, w.trims = &trim{t.Broker, t.Reason, t.WallMillis, t.BytesBefore, t.BytesAfter}, w.trims[1:]
	}
	return o
}
