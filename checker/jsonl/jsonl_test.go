package jsonl_test

import (
	"bytes"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/checker/jsonl"
)

func written(t testing.TB, h *history.History, faults []history.Fault) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, jsonl.Write(&out, h, faults))
	return out.String()
}

// firstFormat was written by the first release. Never rewrite it: add a file for each new format.
func firstFormat(t testing.TB) string {
	t.Helper()
	content, err := os.ReadFile("testdata/format-1.jsonl")
	require.NoError(t, err)
	return string(content)
}

func kindsOf(h *history.History) (kinds []checker.Kind) {
	for _, anomaly := range checker.Check(h).Anomalies {
		kinds = append(kinds, anomaly.Kind)
	}
	return kinds
}

func TestNothingIsLost(t *testing.T) {
	h := sample()
	file, err := jsonl.Read(strings.NewReader(written(t, h, sampleFaults)))
	require.NoError(t, err)
	assert.Equal(t, &jsonl.File{History: h, Faults: sampleFaults}, file)
}

// Whoever adds a field or a function to a history must add it to the sample, and so to the format.
func TestSampleUsesEverything(t *testing.T) {
	h, used := sample(), map[string]bool{}
	var visit func(path string, value reflect.Value)
	visit = func(path string, value reflect.Value) {
		used[path] = used[path] || !value.IsZero()
		switch value.Kind() {
		case reflect.Struct:
			for field, inner := range value.Fields() {
				visit(path+"."+field.Name, inner)
			}
		case reflect.Slice, reflect.Map:
			for _, element := range value.Seq2() {
				visit(path, element)
			}
		default:
		}
	}
	visit("History", reflect.ValueOf(*h))
	delete(used, "History.Trims.LogTrimmed.Partition.Index") // it is that of the mark
	for path, isUsed := range used {
		assert.True(t, isUsed, path)
	}
	functions := map[history.Function]bool{}
	for _, op := range h.Ops {
		functions[op.Function] = true
	}
	assert.Panics(t, func() { _ = history.Function(len(functions)).String() }, "the sample lacks a function")
}

func TestFirstFormatStillOpens(t *testing.T) {
	file, err := jsonl.Read(strings.NewReader(firstFormat(t)))
	require.NoError(t, err)
	assert.Zero(t, file.CutAt)
	assert.Equal(t, sampleFaults, file.Faults)
	assert.Len(t, file.History.Ops, 40)
	assert.Equal(t, history.Send{Offset: 0, Checksum: 1<<63 + 1, Partition: 0, Acks: history.AcksAll}, file.History.Sends[0])
	assert.Subset(t, kindsOf(file.History), []checker.Kind{checker.LostWrite, checker.CorruptedRecord})
}

func TestCutLeavesAnEarlierHistory(t *testing.T) {
	whole := firstFormat(t)
	for size := range len(whole) - 1 {
		if size%17 != 0 && whole[size] != '\n' && whole[size-1] != '\n' {
			continue
		}
		file, err := jsonl.Read(strings.NewReader(whole[:size]))
		require.NoError(t, err, size)
		require.Equal(t, strings.Count(whole[:size+1], "\n")+1, file.CutAt, size)
		// Only the end of the final read proves the loss.
		require.NotContains(t, kindsOf(file.History), checker.LostWrite, size)
	}
}

func TestDamageNamesItsLine(t *testing.T) {
	whole := firstFormat(t)
	for _, damage := range []struct{ old, new, message string }{
		{`"format":1`, `"format":9`, "line 1: the history has format 9"},
		{`"history":"kafsim"`, `"seed":1`, "line 1: not a kafsim history"},
		{`{"id":1,"topic"`, `{"id":2,"topic"`, "line 3: partition 2 stands where partition 1 is due"},
		{`"compacted":true`, `"compacted":1`, "line 4: policy.compacted cannot be this number"},
		{`"compacted"`, `"compact"`, `line 4: unknown field "compact"`},
		{`"name":"idle"}}`, `"name":"idle"`, "line 5: the entry stops short"},
		{`"name":"idle"}}`, `"name":"idle"}}{}`, "line 5: more text follows"},
		{`"name":"idle"}}`, `"name":"idle"},"end":{}}`, "line 5: a line must have exactly one"},
		{`"index":1,"f"`, `"index":2,"f"`, "line 14: operation 2 stands where operation 1 is due"},
		{`"f":"send"`, `"f":"sent"`, `line 13: "sent" is no function`},
		{`"type":"ok"`, `"type":"OK"`, `line 13: type is "OK"`},
		{`"process":0`, `"process":4`, "line 13: client 4 has not been declared"},
		{`"process":0,`, ``, "line 13: a send needs a process"},
		{`"invoked":[1000000,1]`, `"invoked":[1]`, "line 13: invoked must be"},
		{`"invoked":[1000000,1]`, `"invoked":[1000000,9]`, "line 13: completed is too early"},
		{`"acks":-1`, `"acks":2`, "line 13: acks is 2"},
		{`"checksum":"2"`, `"checksum":"x"`, `line 14: the checksum "x"`},
		{`"records":[[0,0,1]]`, `"records":[[2,0,1]]`, "line 21: partition 2 has not been declared"},
		{`"records":[[0,0,1]]`, `"records":[[0,0]]`, "line 21: each of records must be"},
		{`"f":"crash"`, `"f":"seek"`, "a seek cannot have 0 marks"},
		{`"ops":40}}`, `"ops":41}}`, "line 53: the history should have 41 operations"},
		{`"ops":40}}`, "\"ops\":40}}\n{}", "line 54: the history has ended"},
	} {
		_, err := jsonl.Read(strings.NewReader(strings.Replace(whole, damage.old, damage.new, 1)))
		assert.ErrorContains(t, err, damage.message)
	}
}
