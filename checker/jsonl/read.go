package jsonl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/lines"
	"github.com/kafsim/kafsim/node/event"
)

var errMoreText = errors.New("more text follows the object; each must have a line of its own")

// File is a history.jsonl that has been read.
type File struct {
	History *history.History
	Faults  []history.Fault
	// CutAt is the line at which the file broke off, or zero if it is whole. The
	// history is then as it stood when the last whole operation was recorded.
	CutAt int
}

// Read reads a history.jsonl in UTF-8. Every error names its line. Whatever the
// history refers to exists, so it is fit for the checker.
func Read(in io.Reader) (*File, error) {
	r := reader{
		h:        &history.History{Errors: []string{""}, Policies: map[string]history.Policy{}},
		errorIDs: map[string]history.ErrorID{"": 0},
	}
	r.decoder = json.NewDecoder(&r.text)
	r.decoder.DisallowUnknownFields()
	cutAt, err := lines.Each(in, r.readLine)
	if err != nil {
		return nil, err
	}
	if !r.ended {
		cutAt = cmp.Or(cutAt, r.number+1)
		r.rewind()
	}
	return &File{r.h, r.faults, cutAt}, nil
}

type reader struct {
	h        *history.History
	faults   []history.Fault
	errorIDs map[string]history.ErrorID
	text     bytes.Reader
	decoder  *json.Decoder
	plain    plainReader
	number   int             // of the latest line
	latest   history.Instant // at which the latest operation is listed

	begun, ended bool
}

func (r *reader) readLine(number int, text []byte) error {
	r.number = number
	if !r.begun {
		return r.readHeader(text)
	}
	if r.ended {
		return errors.New("the history has ended, but more follows")
	}
	if o, plain := r.plain.read(text); plain {
		return r.addOp(o)
	}
	var l line
	r.text.Reset(text)
	start := r.decoder.InputOffset()
	if err := r.decoder.Decode(&l); err != nil {
		return explain(err)
	}
	if r.decoder.InputOffset()-start != int64(len(text)) {
		return errMoreText
	}
	return r.add(l)
}

// explain words an error of the decoder without the names of Go's types.
func explain(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be this %s", cmp.Or(mismatch.Field, "a line"), lines.Excerpt(mismatch.Value))
	}
	if text, ok := strings.CutPrefix(err.Error(), "json: "); ok {
		return errors.New(text)
	}
	return err
}

func (r *reader) readHeader(text []byte) error {
	var h header
	decoder := json.NewDecoder(bytes.NewReader(text))
	switch err := decoder.Decode(&h); {
	case err != nil:
		return explain(err)
	case decoder.InputOffset() != int64(len(text)):
		return errMoreText
	case h.History != producer || h.Format < 1:
		return fmt.Errorf(`not a kafsim history, which begins with {"history":%q,"format":%d}`, producer, version)
	case h.Format > version:
		return fmt.Errorf("the history has format %d, but this kafsim reads up to format %d: upgrade it", h.Format, version)
	}
	r.begun = true
	return nil
}

func (r *reader) add(l line) error {
	switch h := r.h; {
	case l.Op != nil && l == line{Op: l.Op}:
		return r.addOp(l.Op)
	case l.Partition != nil && l == line{Partition: l.Partition}:
		h.Partitions = append(h.Partitions, event.Partition{Topic: l.Partition.Topic, Index: l.Partition.Index})
		return inTurn("partition", l.Partition.ID, len(h.Partitions)-1)
	case l.Policy != nil && l == line{Policy: l.Policy}:
		p := l.Policy
		h.Policies[p.Topic] = history.Policy{Compacted: p.Compacted, RetentionMillis: p.RetentionMillis, RetentionBytes: p.RetentionBytes}
	case l.Group != nil && l == line{Group: l.Group}:
		return r.addGroup(l.Group)
	case l.Client != nil && l == line{Client: l.Client}:
		return r.addClient(l.Client)
	case l.Fault != nil && l == line{Fault: l.Fault}:
		f := l.Fault
		r.faults = append(r.faults, history.Fault{Kind: f.Kind, Target: f.Target, Start: f.Start, End: or(f.End, history.Never)})
	case l.End != nil && l == line{End: l.End}:
		if h.End, r.ended = l.End.Time, true; l.End.Ops != len(h.Ops) {
			return fmt.Errorf("the history should have %d operations, but has %d", l.End.Ops, len(h.Ops))
		}
	default:
		return errors.New("a line must have exactly one of the keys partition, policy, group, client, fault, op and end")
	}
	return nil
}

func (r *reader) addGroup(g *group) error {
	added := history.Group{Name: g.Name, Topics: g.Topics}
	if g.HandsOver {
		added.Promise |= history.HandsOver
	}
	if g.AtLeastOnce {
		added.Promise |= history.AtLeastOnce
	}
	if g.AtMostOnce {
		added.Promise |= history.AtMostOnce
	}
	r.h.Groups = append(r.h.Groups, added)
	return inTurn("group", g.ID, len(r.h.Groups)-1)
}

func (r *reader) addClient(c *client) error {
	added := history.Client{Name: c.Name, TransactionalID: c.TransactionalID, InstanceID: c.InstanceID, Group: or(c.Group, history.NoGroup)}
	if c.ReadCommitted {
		added.Isolation = history.ReadCommitted
	}
	r.h.Clients = append(r.h.Clients, added)
	return cmp.Or(inTurn("client", c.ID, len(r.h.Clients)-1), declared("group", added.Group, len(r.h.Groups), true))
}

// rewind forgets what happened after the last operation was listed. A final read,
// for one, would otherwise claim to have reached the end without its polls.
func (r *reader) rewind() {
	h := r.h
	h.End = r.latest.Time
	for i := range h.Ops {
		o := &h.Ops[i]
		if !has(o.Function, lasting) || o.Completed.Order <= r.latest.Order {
			continue
		}
		o.Completed, o.Outcome, o.Error = never, history.Info, 0
		if o.Function == history.OpFinalRead || o.Function == history.OpScan {
			h.Marks[o.Marks.From].Offset = history.NoOffset
		}
	}
	for i := range h.Sends {
		if h.Ops[h.Sends[i].Op].Completed == never {
			h.Sends[i].Offset = history.NoOffset
		}
	}
	for i := range h.Transactions {
		if h.Transactions[i].Committing.Order > r.latest.Order {
			h.Transactions[i].Committing = never
		}
	}
}

func or[T comparable](value *T, absent T) T {
	if value == nil {
		return absent
	}
	return *value
}

func inTurn(what string, number, due int) error {
	if number != due {
		return fmt.Errorf("%s %d stands where %s %d is due: lines are missing, repeated or out of order", what, number, what, due)
	}
	return nil
}

// declared checks a reference. If it is optional, -1 stands for none.
func declared[ID ~int32 | ~int64](what string, id ID, count int, optional bool) error {
	if (id < 0 || int64(id) >= int64(count)) && (id != -1 || !optional) {
		return fmt.Errorf("%s %d has not been declared", what, id)
	}
	return nil
}
