package checker_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim/checker"
)

// committedRecords reads words such as key=value, at the offsets from 0 up. A key alone is a tombstone, and _ a gap.
func committedRecords(words string) (records []checker.Committed) {
	for offset, word := range strings.Fields(words) {
		key, value, hasValue := strings.Cut(word, "=")
		record := checker.Committed{Offset: int64(offset), Key: []byte(key)}
		if hasValue {
			record.Value = []byte(value)
		}
		if key != "_" {
			records = append(records, record)
		}
	}
	return records
}

func kindsAmong(anomalies []checker.Anomaly) string {
	var kinds []string
	for _, a := range anomalies {
		kinds = append(kinds, string(a.Kind))
	}
	return strings.Join(kinds, " ")
}

func TestResultsAreHeldToWhatIsExpected(t *testing.T) {
	for name, c := range map[string]struct {
		table           bool
		want, got, kind string
	}{
		"a stream in another order":  {false, "a=1 a=2 b=1", "b=1 a=2 a=1", ""},
		"a repeated result":          {false, "a=1", "a=1 a=1", "wrong-result"},
		"a missing repeat":           {false, "a=1 a=1", "a=1", "wrong-result"},
		"a result under another key": {false, "a=1", "b=1", "wrong-result wrong-result"},
		"a table's earlier values":   {true, "a=2", "a=9 b=1 a=2 b", ""},
		"too high a count":           {true, "a=9", "a=9 a=10", "overcount"},
		"too low a count":            {true, "a=10", "a=10 a=9", "wrong-result"},
		"a row that was deleted":     {true, "a=1", "a=1 a", "wrong-result"},
		"a row that was not":         {true, "", "a=1", "wrong-result"},
	} {
		want := checker.Expected{Table: c.table, Show: func(key, value []byte) checker.Row { return checker.Row{Key: string(key), Value: string(value)} }}
		for _, record := range committedRecords(c.want) {
			want.Rows = append(want.Rows, want.Show(record.Key, record.Value))
		}
		assert.Equal(t, c.kind, kindsAmong(checker.Results(want, committedRecords(c.got))), name)
	}
}

func TestARestoredStoreIsHeldToItsChangelog(t *testing.T) {
	for name, c := range map[string]struct {
		changelog, store             string
		position, thinned, compacted int64
		differs                      bool
	}{
		"as of its checkpoint":                     {changelog: "a=1 b=1 b a=2", store: "a=1", position: 3},
		"ahead of it":                              {changelog: "a=1 a=2", store: "a=2", position: 1, differs: true},
		"behind it":                                {changelog: "a=1 a=2", store: "a=1", position: 2, differs: true},
		"with a deleted key":                       {changelog: "a=1 a", store: "a=1", position: 2, differs: true},
		"without a key whose value is empty":       {changelog: "a=", position: 1, differs: true},
		"with an aborted write":                    {changelog: "a=1 _", store: "a=2", position: 2, differs: true},
		"with a record that the checker missed":    {changelog: "_ a=2", store: "a=1", position: 1, thinned: 2},
		"without one that compaction took":         {changelog: "a=1 a=2", position: 1, compacted: 2},
		"without one that compaction cannot take":  {changelog: "a=1 b=2", position: 1, compacted: 2, differs: true},
		"without one that compaction has not seen": {changelog: "a=1 a=2", position: 1, compacted: 1, differs: true},
	} {
		stored := map[string][]byte{}
		for _, record := range committedRecords(c.store) {
			stored[string(record.Key)] = record.Value
		}
		anomalies := checker.Stores(checker.Changelog{Records: committedRecords(c.changelog), Thinned: c.thinned},
			[]checker.Restoration{{Position: c.position, Entries: maps.All(stored), Compacted: c.compacted}})
		assert.Equal(t, c.differs, kindsAmong(anomalies) == string(checker.StoreMismatch), name)
	}
}
