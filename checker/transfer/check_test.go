package transfer_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/transfer"
	"github.com/kafsim/kafsim/node/event"
)

var (
	here  = transfer.Stream{Site: "A", Partition: event.Partition{Topic: "orders"}}
	there = transfer.Stream{Site: "B", Partition: event.Partition{Topic: "A.orders"}}
)

// logOf has a record for each letter.
func logOf(stream transfer.Stream, letters string) []transfer.Log {
	log := transfer.Log{Stream: stream}
	for i, letter := range letters {
		log.Entries = append(log.Entries, transfer.Entry{Position: int64(i), Fingerprint: uint64(letter)})
	}
	return []transfer.Log{log}
}

func at(stream transfer.Stream, position int64) transfer.Place {
	return transfer.Place{Stream: stream, Position: position}
}

func notes(stream transfer.Stream, second time.Duration, positions ...int64) (all []transfer.Note) {
	for _, position := range positions {
		all = append(all, transfer.Note{Place: at(stream, position), By: "task", Time: second * time.Second})
	}
	return all
}

// routeOf copies "abcd". The copy of its first record is acknowledged at 1 s, and so on.
func routeOf(copies string) *transfer.Route {
	route := &transfer.Route{Name: "the flow A->B", Ordered: true, Origins: logOf(here, "abcd"), Copies: logOf(there, copies)}
	for i, letter := range "abcd" {
		route.Attempts = append(route.Attempts, transfer.Attempt{Fingerprint: uint64(letter), Acknowledged: true, AcknowledgedAt: time.Duration(i+1) * time.Second})
	}
	return route
}

func kindsOf(t *testing.T, route *transfer.Route) (kinds []checker.Kind) {
	for _, anomaly := range transfer.Check(route).Anomalies {
		assert.NotContains(t, anomaly.String(), "%!")
		kinds = append(kinds, anomaly.Kind)
	}
	return kinds
}

func TestEachPromiseIsJudged(t *testing.T) {
	translate := func(from, to int64) func(*transfer.Route) {
		return func(r *transfer.Route) {
			r.Translations = []transfer.Translation{{Group: "billing", Origin: at(here, from), Copy: at(there, to)}}
		}
	}
	for name, c := range map[string]struct {
		copies string
		change func(*transfer.Route)
		want   checker.Kind
	}{
		"all once":                      {"abcd", func(r *transfer.Route) { r.Once = true }, ""},
		"a late repeat":                 {"abcbda", nil, ""},
		"a repeat against the promise":  {"abbcd", func(r *transfer.Route) { r.Once = true }, checker.RepeatedCopy},
		"a repeat that the origin has":  {"abbcd", func(r *transfer.Route) { r.Once, r.Origins = true, logOf(here, "abbcd") }, ""},
		"a gap":                         {"abd", nil, checker.MissingCopy},
		"no tail":                       {"abc", nil, checker.MissingCopy},
		"a dead letter":                 {"abd", func(r *transfer.Route) { r.DeadLetters = logOf(there, "cc") }, ""},
		"a stall":                       {"ab", func(r *transfer.Route) { r.StuckAt = time.Hour }, checker.Stuck},
		"overtaking":                    {"acbd", nil, checker.ReorderedCopy},
		"overtaking without a promise":  {"acbd", func(r *transfer.Route) { r.Ordered = false }, ""},
		"a stranger":                    {"abxcd", nil, checker.InventedCopy},
		"an offset in time":             {"abcd", func(r *transfer.Route) { r.Stored = notes(here, 2, 1) }, ""},
		"an offset ahead":               {"abcd", func(r *transfer.Route) { r.Stored = notes(here, 2, 2, 2) }, checker.EarlyOffset},
		"an offset past a failed send":  {"abcd", func(r *transfer.Route) { r.Stored, r.Attempts[0].Acknowledged = notes(here, 9, 3), false }, checker.EarlyOffset},
		"an exact translation":          {"ababcd", translate(2, 4), ""},
		"a translation of the end":      {"ababcd", translate(4, 6), ""},
		"a translation that repeats":    {"ababcd", translate(2, 1), ""},
		"a translation that skips":      {"ababcd", translate(2, 5), checker.UnsafeTranslation},
		"one that skips a later record": {"abcdabd", translate(1, 5), checker.UnsafeTranslation},
		"a return":                      {"abcd", func(r *transfer.Route) { r.Returns = logOf(here, "xyb") }, checker.MirrorLoop},
	} {
		route := routeOf(c.copies)
		if c.change != nil {
			c.change(route)
		}
		if kinds := kindsOf(t, route); c.want == "" {
			assert.Empty(t, kinds, name)
		} else {
			assert.Equal(t, []checker.Kind{c.want}, kinds, name)
		}
	}
}

func TestAStallHidesNoGap(t *testing.T) {
	route := routeOf("ac")
	route.StuckAt = time.Hour
	assert.Equal(t, []checker.Kind{checker.MissingCopy, checker.Stuck}, kindsOf(t, route))
}

func TestAFailoverIsCounted(t *testing.T) {
	route := routeOf("abc")
	route.Origins = logOf(here, "abcdef")
	route.Failover = &transfer.Failover{
		LostAt: 10 * time.Second, MovedAt: 12 * time.Second,
		Acknowledged: append(notes(here, 9, 0, 1, 2, 3, 4), notes(here, 11, 5)...),
		Before:       append(notes(here, 9, 0, 1), notes(here, 11, 2)...),
		After:        notes(there, 15, 1, 2),
	}
	result := transfer.Check(route)
	assert.Equal(t, transfer.Cost{Lost: 2, ProcessedAgain: 1, Recovery: 5 * time.Second}, result.Cost)
	require.Equal(t, []checker.Kind{checker.LostWithSite, checker.LostWithSite}, kindsOf(t, route))
	assert.Equal(t, "The record at offset 3 of orders-0 at A was acknowledged at 9s, but the flow A->B had not copied it when its site was lost.", result.Anomalies[0].String())

	route.Failover.After = nil
	assert.Contains(t, kindsOf(t, route), checker.NeverProcessed, "what the lost site processed afterwards does not count")
}
