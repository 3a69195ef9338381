package ksql

import (
	"errors"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

// refusals has statements that set the scene on its first line. Each statement after that has a line below it, which points at its fault.
func refusals(t testing.TB) (scene string, lines []string) {
	content, err := os.ReadFile("testdata/refusals.txt")
	require.NoError(t, err)
	lines = strings.Split(strings.TrimSpace(string(content)), "\n")
	return lines[0] + "\n", lines[1:]
}

func TestBadSQLGetsItsLineColumnAndReason(t *testing.T) {
	scene, lines := refusals(t)
	for i := 0; i < len(lines); i += 2 {
		indent, reason, _ := strings.Cut(lines[i+1], "^ ")
		_, err := Compile(scene+lines[i], nil, 3)
		if refusal, isRefusal := errors.AsType[*Error](err); assert.True(t, isRefusal, lines[i]) {
			assert.Equal(t, [2]int{2, len(indent) + 1}, [2]int{refusal.Line, refusal.Column}, lines[i])
			assert.Contains(t, refusal.Reason, reason)
		}
	}
}

// A text is refused at a place within it, or else gives a valid topology, and queries that can be evaluated.
func FuzzCompile(f *testing.F) {
	scene, lines := refusals(f)
	for i := 0; i < len(lines); i += 2 {
		f.Add(lines[i])
	}
	for _, query := range sampleQueries {
		f.Add(query)
	}
	f.Fuzz(func(t *testing.T, text string) {
		IsComplete(text)
		script, err := Compile(scene+text, nil, 3)
		if err != nil {
			refusal, isRefusal := errors.AsType[*Error](err)
			require.True(t, isRefusal, err)
			lines := strings.Split(scene+text, "\n")
			require.NotEmpty(t, refusal.Reason)
			require.True(t, refusal.Line >= 1 && refusal.Line <= len(lines), err)
			require.True(t, refusal.Column >= 1 && refusal.Column <= 1+utf8.RuneCountInString(lines[refusal.Line-1]), err)
			return
		}
		require.NoError(t, script.Topology(Environment{Trail: trail}).Err())
		if script.UsesRegistry() {
			return
		}
		var records []client.ConsumerRecord
		random := sim.NewRand(1, "input")
		for _, topic := range script.Topics() {
			for range 5 {
				r, err := script.Draw(random, topic.Name, 2, 100_000).Record(nil)
				require.NoError(t, err)
				records = append(records, client.ConsumerRecord{Partition: client.Partition{Topic: r.Topic}, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value})
			}
		}
		_, err = script.Evaluate(records, Environment{})
		require.NoError(t, err)
	})
}

func sampleScript(t testing.TB) *Script {
	scene, _ := refusals(t)
	script, err := Compile(scene+"CREATE STREAM o AS SELECT * FROM s; INSERT INTO t VALUES ('x', 1)", nil, 3)
	require.NoError(t, err)
	return script
}

func TestInputsMayBeLinesAnArrayOrTheTestRunnersObject(t *testing.T) {
	const first, second = `{"topic":"s","key":"k","value":{"a":1},"timestamp":0}`, `{"topic":"t","key":"x","value":null}`
	const third = `{"topic":"s","raw":"{"}`
	all := first + ",\n" + second + "," + third
	for _, text := range []string{first + "\r\n\n" + second + " " + third + "\n", "[" + all + "]", `{"inputs": [` + all + "]\n}\n"} {
		inputs, err := sampleScript(t).Inputs(text)
		require.NoError(t, err, text)
		var records []client.Record
		for _, input := range inputs {
			record, err := input.Record(nil)
			require.NoError(t, err)
			records = append(records, record)
		}
		assert.Equal(t, []client.Record{
			{Topic: "t", Key: []byte("x"), Value: []byte(`{"D":1}`)},
			{Topic: "s", Key: []byte("k"), Value: []byte(`{"a":1}`), Timestamp: client.Epoch},
			{Topic: "t", Key: []byte("x")},
			{Topic: "s", Value: []byte("{")},
		}, records)
	}
}

func TestBadInputGetsItsLineColumnAndReason(t *testing.T) {
	const good = `{"topic":"s","value":{}}` + "\n "
	for _, sample := range [][2]string{
		{good + `{"topic":"S","value":{}}`, `line 2, column 2: no stream or table has the topic "S"; did you mean s?`},
		{good + `{"topic":"O","value":{}}`, "line 2, column 2: a query writes the topic O"},
		{good + `{"topic":"s","valeu":{}}`, `line 2, column 2: unknown field "valeu"`},
		{good + `{"topic":"s"}`, `a record needs either a "value"`},
		{good + `{"topic":"s","value":{"a":"x"}}`, `in the value: A: "x" is not of type INTEGER`},
		{good + `{"topic":"s","value":{},"timestamp":"now"}`, "a record's timestamp must be a whole number"},
		{good + `{"topic":"s","value":{},"timestamp":9223372036854775807}`, "cannot be after the year 9999"},
		{good + `{"topic":1}`, "a record's topic cannot be a number"},
		{good + `{"value":{}}`, `a record needs a "topic"`},
		{good + `{"topic":"s",`, "line 2, column 2: this record is not JSON"},
		{good + `7`, "a record must be an object"},
		{good + `]`, "line 2, column 2: expected a record"},
		{"[" + good, `expected a record, or "]"`},
	} {
		_, err := sampleScript(t).Inputs(sample[0])
		assert.ErrorContains(t, err, sample[1], sample[0])
	}
}

func TestDrawnRecordsMeetTheScriptsConditions(t *testing.T) {
	scene, _ := refusals(t)
	script, err := Compile(scene+"CREATE STREAM o AS SELECT * FROM s WHERE a > 5000.5 AND b = 'rare'", nil, 3)
	require.NoError(t, err)
	var records []client.ConsumerRecord
	random := sim.NewRand(1, "input")
	for range 200 {
		r, err := script.Draw(random, "s", 10, 0).Record(nil)
		require.NoError(t, err)
		records = append(records, client.ConsumerRecord{Partition: client.Partition{Topic: r.Topic}, Key: r.Key, Value: r.Value})
	}
	results, err := script.Evaluate(records, Environment{})
	require.NoError(t, err)
	assert.NotEmpty(t, results[0].Rows)
}

// An input file is refused with a place, or else all its records can be sent.
func FuzzInputs(f *testing.F) {
	f.Add(`{"inputs": [{"topic":"s","key":"k","value":{"a":1,"b":"x"},"timestamp":0}, {"topic":"t","key":"x","value":null}]}`)
	f.Add(`{"topic":"s","raw":"{"} {"topic":"r","value":{"C":1e2}}`)
	script := sampleScript(f)
	f.Fuzz(func(t *testing.T, text string) {
		inputs, err := script.Inputs(text)
		if err != nil {
			require.ErrorAs(t, err, new(*Error))
		}
		for _, input := range inputs {
			_, err := input.Record(nil)
			require.NoError(t, err)
		}
	})
}
