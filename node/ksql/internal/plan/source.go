package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kafsim/kafsim/node/ksql/internal/expr"
	"github.com/kafsim/kafsim/node/ksql/internal/format"
	"github.com/kafsim/kafsim/node/ksql/internal/value"
)

// The columns that nobody declares.
const (
	rowTime      = "ROWTIME"
	rowPartition = "ROWPARTITION"
	rowOffset    = "ROWOFFSET"
	rowKey       = "ROWKEY"
	windowStart  = "WINDOWSTART"
	windowEnd    = "WINDOWEND"
)

func isSystemColumn(name string) bool {
	return slices.Contains([]string{rowTime, rowPartition, rowOffset, windowStart, windowEnd}, name)
}

// Source is a stream or a table.
type Source struct {
	Name            string
	Table, ReadOnly bool
	Topic           string
	Partitions      int
	Replicas        int // 0 leaves it to the cluster
	Key, Value      format.Spec
	WindowSize      time.Duration // if the key is windowed

	// TimeColumn holds the time of the event. If it is empty, the record's timestamp does.
	TimeColumn string
	TimeLayout expr.Layout // if that column is a STRING
}

// Kind is "stream" or "table".
func (s *Source) Kind() string { return kindOf(s.Table) }

func kindOf(table bool) string {
	if table {
		return "table"
	}
	return "stream"
}

// Fields are those of the key, then those of the value.
func (s *Source) Fields() []value.Field { return slices.Concat(s.Key.Fields, s.Value.Fields) }

// Record is a decoded one. A null key or value is nil.
type Record struct {
	Key, Value        value.List
	Timestamp, Offset int64
	Partition         int32
}

// Time is that of the record's event.
func (s *Source) Time(r Record) (millis int64, err error) {
	if s.TimeColumn == "" || r.Value == nil {
		return r.Timestamp, nil
	}
	var v value.Value
	if i := value.Find(s.Value.Fields, s.TimeColumn); i >= 0 {
		v = r.Value[i]
	} else if r.Key != nil {
		v = r.Key[value.Find(s.Key.Fields, s.TimeColumn)]
	}
	if text, isText := v.(value.String); isText {
		if v, err = s.TimeLayout.Parse(text); err != nil {
			return r.Timestamp, err
		}
	}
	if number, isNumber := v.(value.Int); isNumber && number >= 0 && number <= TimeMax {
		return int64(number), nil
	}
	return r.Timestamp, fmt.Errorf("its time, %s, is NULL or outside the years 1970 to 9999", s.TimeColumn)
}

// TimeMax is the latest time of an event: the end of the year 9999, in Unix milliseconds.
const TimeMax = 253402300799999

var errNullKey = errors.New("its key is null")

// Row returns what a query sees of a record, if anything. The columns are those that columnsOf lists.
func (s *Source) Row(r Record, report Report) (row Row, seen bool) {
	millis, err := s.Time(r)
	if r.Key == nil && (s.Table || s.Key.Windowed) {
		err = errNullKey
	}
	if err != nil {
		report(fmt.Errorf("dropped the record at offset %d of %s-%d: %w", r.Offset, s.Topic, r.Partition, err))
		return row, false
	}
	if r.Value == nil {
		return Deletion(r.Key), s.Table
	}
	columns := make(value.List, len(s.Key.Fields), len(s.Key.Fields)+len(r.Value)+5)
	if copy(columns, r.Key); s.Key.Windowed {
		start := r.Key[len(columns)].(value.Int)
		columns = append(columns, start, start+value.Int(s.WindowSize.Milliseconds()))
	}
	return Row{r.Key, append(append(columns, r.Value...), value.Int(millis), value.Int(r.Partition), value.Int(r.Offset))}, true
}

func (s *Source) columnsOf(alias string) (columns []column) {
	bigint := value.Of(value.KindBigint)
	fields := slices.Clone(s.Key.Fields)
	if s.Key.Windowed {
		fields = append(fields, value.Field{Name: windowStart, Type: bigint}, value.Field{Name: windowEnd, Type: bigint})
	}
	for _, field := range append(fields, s.Value.Fields...) {
		columns = append(columns, column{Field: field, source: alias})
	}
	for _, field := range []value.Field{{Name: rowTime, Type: bigint}, {Name: rowPartition, Type: value.Of(value.KindInteger)}, {Name: rowOffset, Type: bigint}} {
		columns = append(columns, column{Field: field, source: alias, hidden: true})
	}
	return columns
}
