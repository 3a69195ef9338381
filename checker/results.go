package checker

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kafsim/kafsim/node/event"
)

// Committed is a record that a read_committed consumer was given.
type Committed struct {
	Partition  event.Partition
	Offset     int64
	Key, Value []byte
}

// Row is a result as text, in which equal results are equal.
type Row struct{ Key, Value string }

// Expected is what a sequential evaluation of the input puts into one topic.
type Expected struct {
	Topic string
	// Table says that only the last record of each key counts, and that a null
	// value deletes the key. Otherwise each record counts, in any order.
	Table bool
	Rows  []Row
	// Show turns a record of the topic into a row. Of a table's tombstone only the Key is used.
	Show func(key, value []byte) Row
}

// StreamFault places an anomaly of a stream processor.
type StreamFault struct {
	Topic string // empty if it is about the application as a whole
	Key   []byte // nil if the topic has no record of the key
	Err   error  // of a ProcessingHalted or a SkippedRecord
}

// Results compares a topic's committed records, each partition's in order, with what is expected. It gives one anomaly for each key that differs.
func Results(want Expected, records []Committed) (anomalies []Anomaly) {
	wanted, got, last := map[string][]string{}, map[string][]string{}, map[string]Committed{}
	for _, row := range want.Rows {
		wanted[row.Key] = append(wanted[row.Key], row.Value)
	}
	for _, record := range records {
		row := want.Show(record.Key, record.Value)
		if last[row.Key] = record; want.Table {
			got[row.Key] = nil
		}
		if !want.Table || record.Value != nil {
			got[row.Key] = append(got[row.Key], row.Value)
		}
	}
	for _, key := range keysOf(wanted, got) {
		kind, detail := compareRows(wanted[key], got[key], want.Table)
		if kind == "" {
			continue
		}
		record := last[key]
		anomalies = append(anomalies, Anomaly{
			Kind: kind, Count: 1, Partition: record.Partition, Offset: record.Offset, OffsetLast: record.Offset,
			Stream: &StreamFault{Topic: want.Topic, Key: record.Key}, Detail: fmt.Sprintf("In %s, key %s %s.", want.Topic, quoted(key), detail),
		})
	}
	return anomalies
}

func keysOf[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b))...))))
}

// compareRows returns no kind if one key's values are as wanted.
func compareRows(wanted, got []string, isTable bool) (Kind, string) {
	balance := map[string]int{}
	for _, value := range wanted {
		balance[value]--
	}
	for _, value := range got {
		balance[value]++
	}
	values := slices.Concat(wanted, got)
	at := slices.IndexFunc(values, func(value string) bool { return balance[value] != 0 })
	switch {
	case at < 0:
		return "", ""
	case !isTable:
		times := len(slices.DeleteFunc(slices.Clone(got), func(value string) bool { return value != values[at] }))
		return WrongResult, fmt.Sprintf("has the result %s %s, but a sequential evaluation of the input gives it %s", quoted(values[at]), howOften(times), howOften(times-balance[values[at]]))
	}
	kind := WrongResult
	if len(got) == 1 && len(wanted) == 1 && exceeds(got[0], wanted[0]) {
		kind = Overcount
	}
	return kind, fmt.Sprintf("ends with %s, but a sequential evaluation of the input gives %s", valueText(got), valueText(wanted))
}

func exceeds(got, wanted string) bool {
	a, errA := strconv.ParseInt(got, 10, 64)
	b, errB := strconv.ParseInt(wanted, 10, 64)
	return errA == nil && errB == nil && a > b
}

func howOften(times int) string {
	if times == 1 {
		return "once"
	}
	return strconv.Itoa(times) + " times"
}

func valueText(values []string) string {
	if len(values) == 0 {
		return "no value"
	}
	return quoted(values[0])
}

// quoted spares JSON its escapes.
func quoted(text string) string {
	if strings.Contains(text, `"`) {
		return fmt.Sprintf("%#.200q", text)
	}
	return fmt.Sprintf("%.200q", text)
}
