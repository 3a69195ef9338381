package jepsen

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/internal/lines"
	"github.com/kafsim/kafsim/checker/jepsen/internal/edn"
)

// Read reads a history.edn in UTF-8. A last line that is cut off is no error:
// see History.CutAt. Every error names its line.
func Read(in io.Reader) (*History, error) {
	r := reader{
		History: &History{errors: []string{""}}, index: -1,
		keyIDs: map[string]keyID{}, keySpellings: map[string]keyID{}, valueIDs: map[string]int32{},
		recordIDs: map[record]int32{}, processIDs: map[int64]int32{}, errorIDs: map[string]history.ErrorID{"": 0},
	}
	var err error
	if r.CutAt, err = lines.Each(in, r.readLine); err != nil {
		return nil, err
	}
	open := slices.DeleteFunc(r.pending, func(o op) bool { return !o.open })
	slices.SortFunc(open, func(a, b op) int { return cmp.Compare(a.invoked.line, b.invoked.line) })
	r.ops = append(r.ops, open...)
	r.Faults = r.nemesis.faults
	return r.History, nil
}

type reader struct {
	*History
	index    int64 // of the latest line that had one
	pending  []op  // by process, its latest invocation
	nemesis  nemesisReader
	items    []item    // of the current line
	block    []item    // where the items of completions are kept
	counters []counter // by key

	keyIDs, keySpellings map[string]keyID
	valueIDs             map[string]int32
	recordIDs            map[record]int32
	processIDs           map[int64]int32
	errorIDs             map[string]history.ErrorID
}

// fields holds the text of each entry of a line that matters. They come in any order.
type fields struct {
	index, time, kind, process, function, value, err, seek, rebalanceLog []byte
}

func (f *fields) named(key []byte) *[]byte {
	switch string(key) {
	case ":index":
		return &f.index
	case ":time":
		return &f.time
	case ":type":
		return &f.kind
	case ":process":
		return &f.process
	case ":f":
		return &f.function
	case ":value":
		return &f.value
	case ":error":
		return &f.err
	case ":seek-to-beginning?":
		return &f.seek
	case ":rebalance-log":
		return &f.rebalanceLog
	}
	return nil
}

// split checks the syntax of a whole line, so that what follows can rely on it.
func (f *fields) split(s *edn.Scanner) error {
	if !s.EnterMap() {
		return cmp.Or(s.Err(), errors.New("expected an operation, which is a map such as {:type :ok, ...} on a line of its own"))
	}
	for s.Peek() != '}' && s.Err() == nil {
		key, value := s.Next(), s.Next()
		if field := f.named(key); field != nil && *field != nil && s.Err() == nil {
			return fmt.Errorf("%s is given twice", key)
		} else if field != nil {
			*field = value
		}
	}
	if s.More(); !s.Done() {
		return errors.New("more text follows the operation; each must have a line of its own")
	}
	return s.Err()
}

func (r *reader) readLine(number int, text []byte) error {
	s := edn.NewScanner(text)
	if s.Done() {
		return s.Err()
	}
	var f fields
	if err := f.split(&s); err != nil {
		return err
	}
	if f.kind == nil || f.process == nil || f.function == nil {
		return errors.New("an operation needs a :type, a :process and an :f")
	}
	if err := r.advance(&f, number); err != nil {
		return err
	}
	now := moment{r.end, number}
	o := op{invoked: now, completed: now, function: functionNamed(f.function), seeks: string(f.seek) == "true"}
	switch string(f.kind) {
	case ":invoke":
		o.open = true
	case ":ok":
		o.outcome = history.OK
	case ":fail":
		o.outcome = history.Fail
	case ":info":
	default:
		return fmt.Errorf(":type is %s, but must be :invoke, :ok, :fail or :info", lines.Excerpt(f.kind))
	}
	process, isClient := edn.Integer(f.process)
	if !isClient {
		r.nemesis.add(r.end, edn.Text(string(f.function)), edn.Text(string(f.value)))
		_, err := edn.Canonical(f.process)
		return err
	}
	if o.process = intern(r.processIDs, &r.processes, process); int(o.process) == len(r.pending) {
		r.pending = append(r.pending, op{})
	}
	return r.add(&o, &f)
}

// advance takes the index and the time of a line. Either may be left out.
func (r *reader) advance(f *fields, line int) error {
	if f.index != nil {
		index, ok := edn.Integer(f.index)
		switch {
		case !ok || index < 0:
			return fmt.Errorf(":index is %s, but must be an integer from 0", lines.Excerpt(f.index))
		case index <= r.index:
			return fmt.Errorf(":index %d follows :index %d: lines are repeated or out of order", index, r.index)
		case index > r.index+1:
			r.GapAt = cmp.Or(r.GapAt, line)
		}
		r.index = index
	}
	if f.time != nil {
		nanoseconds, ok := edn.Integer(f.time)
		if !ok {
			return fmt.Errorf(":time is %s, but must be an integer", lines.Excerpt(f.time))
		}
		r.end = max(r.end, time.Duration(nanoseconds))
	}
	return nil
}

func functionNamed(name []byte) function {
	switch string(name) {
	case ":send":
		return fSend
	case ":poll":
		return fPoll
	case ":txn":
		return fTxn
	case ":assign":
		return fAssign
	case ":subscribe":
		return fSubscribe
	case ":crash":
		return fCrash
	}
	return fOther
}

func (r *reader) add(o *op, f *fields) error {
	if err := r.readValue(o, f.value); err != nil {
		return err
	}
	pending := &r.pending[o.process]
	switch {
	case o.open && pending.open:
		return fmt.Errorf("process %d invokes an operation while that of line %d is open: its completion is missing", r.processes[o.process], pending.invoked.line)
	case o.open:
		o.items = pending.items[:0] // its room is free again
		o.items = append(o.items, r.items...)
		*pending = *o
		return nil
	case !pending.open:
		return fmt.Errorf("process %d completes an operation that it never invoked", r.processes[o.process])
	}
	o.invoked, o.seeks, pending.open = pending.invoked, o.seeks || pending.seeks, false
	if f.err != nil {
		o.err = intern(r.errorIDs, &r.errors, edn.Text(string(f.err)))
	}
	err := r.readRebalanceLog(o, f.rebalanceLog)
	o.items = r.keepItems()
	r.ops = append(roomy(r.ops), *o)
	return err
}

// keepItems copies the items of the line to a block, which never moves.
func (r *reader) keepItems() []item {
	const blockSize = 1 << 12
	if len(r.block)+len(r.items) > cap(r.block) {
		r.block = make([]item, 0, max(blockSize, len(r.items)))
	}
	r.block = append(r.block, r.items...)
	return r.block[len(r.block)-len(r.items):]
}
