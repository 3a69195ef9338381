package streams_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/client/serde"
	"github.com/kafsim/kafsim/node/streams"
	"github.com/kafsim/kafsim/node/streams/streamstest"
)

const ms = time.Millisecond

var text = streams.As(serde.String{}, serde.String{})

type (
	stream = streams.Stream[string, string]
	table  = streams.Table[string, string]
)

// records reads words such as a:key=value@10, which goes to the topic a at that time. Without =value it is a tombstone.
func records(words string) (all []client.Record) {
	for word := range strings.FieldsSeq(words) {
		topic, rest, _ := strings.Cut(word, ":")
		rest, at, _ := strings.Cut(rest, "@")
		key, value, hasValue := strings.Cut(rest, "=")
		r := client.Record{Topic: topic, Key: []byte(key)}
		if r.Timestamp, _ = strconv.ParseInt(at, 10, 64); hasValue {
			r.Value = []byte(value)
		}
		all = append(all, r)
	}
	return all
}

// output is the topic out in the notation of records, without the times.
func output(bed *streamstest.Bed) string {
	var words []string
	for _, r := range bed.Read("out") {
		if words = append(words, string(r.Key)); r.Value != nil {
			words[len(words)-1] += "=" + string(r.Value)
		}
	}
	return strings.Join(words, " ")
}

func from(t *streams.Topology, topic string) stream { return streams.From(t, topic, text) }

func tableFrom(t *streams.Topology, topic string) table {
	return streams.TableFrom(t, topic, topic, text)
}

// show writes a table's changes to the topic out.
func show[K, V any](rows streams.Table[K, V]) {
	streams.Map(streams.Changes(rows), func(key K, value *V) (string, *string) {
		if value == nil {
			return fmt.Sprint(key), nil
		}
		return strings.ReplaceAll(fmt.Sprint(key), " ", ","), new(fmt.Sprint(*value))
	}).To("out", streams.As(serde.String{}, serde.Nullable(serde.String{})))
}

func beside(_ string, left, right *string) string {
	pair := []string{"-", "-"}
	for n, half := range []*string{left, right} {
		if half != nil {
			pair[n] = *half
		}
	}
	return strings.Join(pair, "+")
}

func countWindows(w streams.Windows) func(*streams.Topology) {
	return func(t *streams.Topology) {
		show(streams.Count(streams.WindowedBy(from(t, "a").GroupByKey("keys", text), w), "counts"))
	}
}

func joinTable(kind streams.JoinKind) func(*streams.Topology) {
	return func(t *streams.Topology) {
		streams.JoinTable(from(t, "a"), tableFrom(t, "b"), kind, "join", text, func(key, value string, row *string) string { return beside(key, &value, row) }).To("out", text)
	}
}

func joinStreams(kind streams.JoinKind) func(*streams.Topology) {
	return func(t *streams.Topology) {
		streams.JoinStreams(from(t, "a"), from(t, "b"), streams.Join[string, string, string]{
			Name: "join", Kind: kind, Before: 2 * ms, After: 5 * ms, Grace: 10 * ms, Key: serde.String{}, Left: serde.String{}, Right: serde.String{},
		}, beside).To("out", text)
	}
}

func TestOperators(t *testing.T) {
	const pairs = "a:k=l@10 b:k=early@7 b:k=first@8 b:k=last@15 b:k=late@16 a:j=alone@20 b:z=end@100"
	for name, c := range map[string]struct {
		build       func(*streams.Topology)
		input, want string
	}{
		"a branch takes a record once, and a merge keeps the order": {func(t *streams.Topology) {
			branches := from(t, "a").Branch(func(_, v string) bool { return v < "2" }, func(_, v string) bool { return v < "3" })
			streams.MapValues(branches[0], func(_, v string) string { return v + "!" }).Merge(branches[1]).To("out", text)
		}, "a:k=2 a:k=3 a:k=1", "k=2 k=1!"},
		"a flat map may change keys, and is regrouped": {func(t *streams.Topology) {
			pairs := streams.FlatMap(from(t, "a"), func(k, v string) []streams.Pair[string, string] {
				return []streams.Pair[string, string]{{Key: k, Value: v}, {Key: v, Value: k}}
			})
			show(streams.Reduce(pairs.GroupByKey("pairs", text), "joined", func(soFar, next string) string { return soFar + next }))
		}, "a:x=y a:y=z", "x=y y=x y=xz z=y"},
		"a null aggregate deletes its row": {func(t *streams.Topology) {
			streams.Aggregate(from(t, "a").GroupByKey("keys", text), "all", func() []byte { return []byte(">") }, func(_, v string, soFar []byte) []byte {
				if v == "reset" {
					return nil
				}
				return append(soFar, v...)
			}, serde.Bytes{}).To("out", streams.As(serde.String{}, serde.Bytes{}))
		}, "a:k=1 a:k=2 a:k=reset a:k=3", "k=>1 k=>12 k k=>3"},
		"a window closes when stream time reaches its end and grace": {
			countWindows(streams.Windows{Size: 10 * ms, Grace: 5 * ms}), "a:k=v@9 a:j=v@14 a:k=v@1 a:j=v@15 a:k=v@2",
			"{k,0,10}=1 {j,10,20}=1 {k,0,10}=2 {j,10,20}=2",
		},
		"a late record still enters the hopping windows that are open": {
			countWindows(streams.Windows{Size: 10 * ms, Advance: 5 * ms}), "a:k=v@3 a:k=v@12 a:k=v@9",
			"{k,0,10}=1 {k,5,15}=1 {k,10,20}=1 {k,5,15}=2",
		},
		"event time may come from the value, and a negative one drops the record": {func(t *streams.Topology) {
			format := text
			format.EventTime = func(r streams.Record[string, string]) int64 { at, _ := strconv.ParseInt(r.Value, 10, 64); return at }
			show(streams.Count(streams.WindowedBy(streams.From(t, "a", format).GroupByKey("keys", text), streams.Windows{Size: 10 * ms}), "counts"))
		}, "a:k=0 a:k=-1 a:k=25", "{k,0,10}=1 {k,20,30}=1"},
		"a row that ceases to pass a filter is deleted": {func(t *streams.Topology) {
			show(streams.MapTable(tableFrom(t, "a").Filter(func(_, v string) bool { return v != "no" }), func(r streams.Record[string, string]) int { return len(r.Value) }))
		}, "a:k=no a:k=yes a:k=no a:k=no a:k=sure a:k", "k=3 k k=4 k"},
		"a regrouped row leaves its old group": {func(t *streams.Topology) {
			show(streams.Regroup(streams.ToTable(from(t, "a"), "rows", text), "towns", func(_, v string) string { return v }, text, streams.Fold[string, string, int64]{
				Initial: func() int64 { return 0 }, As: serde.Integer[int64]{},
				Add: func(_, _ string, n int64) int64 { return n + 1 }, Subtract: func(_, _ string, n int64) int64 { return n - 1 },
			}))
		}, "a:ann=x a:bo=x a:ann=x a:ann=y", "x=1 x=2 x=2 x=1 y=1"},
		"a stream meets a table as it was at the time": {joinTable(streams.Inner), "a:k=1@1 a:k=2@3 a:k=3@5 a:k=4@7 b:k=x@2 b:k=y@4 b:k@6", "k=2+x k=3+y"},
		"a left join keeps a record without a row":     {joinTable(streams.Left), "a:k=1@1 a:k=2@3 b:k=x@2", "k=1+- k=2+x"},
		"a join's window includes both ends":           {joinStreams(streams.Inner), pairs, "k=l+first k=l+last"},
		"a left join passes on what waited in vain":    {joinStreams(streams.Left), pairs, "k=l+first k=l+last j=alone+-"},
		"an outer join does so for both sides":         {joinStreams(streams.Outer), pairs, "k=l+first k=l+last k=-+early k=-+late j=alone+-"},
		"a partner within the grace ends the wait":     {joinStreams(streams.Left), "a:k=l@10 b:z=v@25 b:k=r@11 b:z=v@100", "k=l+r"},
		"equal records each join":                      {joinStreams(streams.Inner), "a:k=l@10 a:k=l@10 b:k=r@11", "k=l+r k=l+r"},
		"a join of tables follows both": {func(t *streams.Topology) {
			show(streams.JoinTables(tableFrom(t, "a"), tableFrom(t, "b"), streams.Left, beside))
		}, "b:k=x@1 a:k=1@2 b:k@3 a:k@4", "k=1+x k=1+- k"},
	} {
		t.Run(name, func(t *testing.T) {
			bed, topology := streamstest.New(t, 1, "a", "b", "out"), streams.NewTopology()
			c.build(topology)
			bed.Write(records(c.input)...)
			worker := bed.Start("one", topology, exactlyOnce())
			bed.Settle()
			require.NoError(t, worker.Err)
			assert.Equal(t, c.want, output(bed))
		})
	}
}

func TestExpiredWindowsLeaveTheChangelog(t *testing.T) {
	bed, topology := streamstest.New(t, 1, "a", "out"), streams.NewTopology()
	countWindows(streams.Windows{Size: 10 * ms})(topology)
	bed.Write(records("a:k=v@1 a:k=v@100")...)
	bed.Start("one", topology, exactlyOnce())
	bed.Settle()
	changelog := bed.Read("app-counts-changelog")
	require.Len(t, changelog, 3)
	assert.Equal(t, changelog[0].Key, changelog[2].Key)
	assert.Nil(t, changelog[2].Value)
}

func TestAFunctionsErrorStopsTheInstanceAndCommitsNothing(t *testing.T) {
	bed, topology, refusal := streamstest.New(t, 1, "a", "out"), streams.NewTopology(), errors.New("no")
	streams.Process(from(topology, "a"), func(r streams.Record[string, string], origin streams.Origin) ([]string, error) {
		if origin.Offset == 1 {
			return nil, refusal
		}
		return []string{r.Value}, nil
	}).To("out", text)
	bed.Write(records("a:k=1 a:k=2")...)
	worker := bed.Start("one", topology, exactlyOnce())
	bed.Settle()
	require.ErrorIs(t, worker.Err, refusal)
	assert.ErrorContains(t, worker.Err, "offset 1 of a-0")
	assert.Empty(t, output(bed))
}

func TestMistakesInATopologyAreNamed(t *testing.T) {
	for want, build := range map[string]func(*streams.Topology){
		"reads no topic":         func(*streams.Topology) {},
		"needs a serde":          func(t *streams.Topology) { streams.From(t, "a", streams.Format[string, string]{}) },
		"has no name":            func(t *streams.Topology) { from(t, "a").To("", text) },
		"a name has 1 to 110":    func(t *streams.Topology) { streams.TableFrom(t, "a", "../up", text) },
		`stores are named "a"`:   func(t *streams.Topology) { tableFrom(t, "a"); tableFrom(t, "a") },
		"another topology":       func(t *streams.Topology) { from(t, "a").Merge(from(streams.NewTopology(), "b")) },
		"a size above zero":      countWindows(streams.Windows{}),
		"whole milliseconds":     countWindows(streams.Windows{Size: ms, Grace: -ms}),
		"raise their advance":    countWindows(streams.Windows{Size: time.Hour, Advance: ms}),
		"retention of windows":   countWindows(streams.Windows{Size: time.Hour, Retention: ms}),
		"Inner, Left or, unless": joinTable(streams.Outer),
	} {
		topology := streams.NewTopology()
		build(topology)
		assert.ErrorContains(t, topology.Err(), want)
	}
}

func TestARepartitionTopicSplitsATopology(t *testing.T) {
	topology, _ := wordCount()
	assert.Equal(t, []string{
		"sub-topology 0 reads a and keeps no state\n",
		"sub-topology 1 reads *-words-repartition and keeps counts\n",
	}, slices.Collect(strings.Lines(topology.Describe())))
}
