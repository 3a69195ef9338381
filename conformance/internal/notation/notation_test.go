package notation

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func names(serial uint32) *Names {
	return NewNames(serial, []int32{9092, 9093}, func() time.Time { return time.UnixMilli(1_800_000_000_000) })
}

func TestReadReachesIntoLists(t *testing.T) {
	n := names(1)
	n.Renumber(2, 1)
	request := &kmsg.CreateTopicsRequest{Version: 7}
	require.NoError(t, n.Read(request, "NumPartitions=-1 NotInThisVersion=1", `Topics=[{Topic=$t Replicas=[1 2]} {Name="a b" Value=null}]`))
	assert.Equal(t, []kmsg.CreateTopicsRequestTopic{
		{Topic: "case00000001-t", NumPartitions: -1, ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{2, 1}}}},
		{NumPartitions: -1, Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "a b"}}},
	}, request.Topics)
}

func TestReadRefusesMistakes(t *testing.T) {
	for line, cause := range map[string]string{
		"Rack=a":               "this version has no field Rack",
		"FetchOffset":          "expected Name=value",
		"FetchOffset=soon":     `"soon" is no int64`,
		"IsolationLevel=300":   "out of range",
		"Topics=[{Partition=1": "expected a value",
		"Topics=a":             "expected {Name=value}",
		"Partition=[1]":        "takes one word",
		"Partition=1}":         "closes nothing",
	} {
		assert.ErrorContains(t, names(1).Read(&kmsg.FetchRequest{Version: 10}, "", line), cause, line)
	}
}

func TestWriteNamesIDsAndDropsOtherCases(t *testing.T) {
	n := names(1)
	response := &kmsg.ListTransactionsResponse{TransactionStates: []kmsg.ListTransactionsResponseTransactionState{
		{TransactionalID: n.Expand("$y"), ProducerID: 70},
		{TransactionalID: names(2).Expand("$x"), ProducerID: 80},
		{TransactionalID: n.Expand("$x"), ProducerID: 90},
	}}
	assert.Equal(t, "TransactionStates=[{TransactionalID=$x ProducerID=$p2} {TransactionalID=$y ProducerID=$p1}]", n.Write(response, nil))
	request := &kmsg.EndTxnRequest{}
	require.NoError(t, n.Read(request, "", "ProducerID=$p2"))
	assert.EqualValues(t, 90, request.ProducerID)
}

// The comparison is only as good as the line: a field that it left out could differ unseen.
func TestWriteShowsEveryFieldOfEveryAnswer(t *testing.T) {
	fields := 0
	for key := range int16(kmsg.MaxKey + 1) {
		response := kmsg.ResponseForKey(key)
		for version := int16(0); response != nil && version <= response.MaxVersion(); version++ {
			whole := reflect.ValueOf(response).Elem()
			fill(whole)
			response.SetVersion(version)
			full := names(1).Write(response, nil)
			eachLeaf(shapeOf(response), whole, func(f *field, leaf reflect.Value) {
				kept := reflect.ValueOf(leaf.Interface())
				leaf.SetZero()
				if leaf.Kind() == reflect.Bool {
					leaf.SetBool(!kept.Bool())
				} else if leaf.CanInt() {
					leaf.SetInt(-1)
				}
				assert.Equal(t, isProse(f.name), names(1).Write(response, nil) == full, "%s v%d %s", kmsg.NameForKey(key), version, f.name)
				leaf.Set(kept)
				fields++
			})
		}
	}
	assert.Greater(t, fields, 2000)
}

func eachLeaf(f *field, structure reflect.Value, visit func(*field, reflect.Value)) {
	for _, child := range f.children {
		if below, nested := inner(structure.Field(child.index)); nested {
			eachLeaf(child, below, visit)
		} else {
			visit(child, structure.Field(child.index))
		}
	}
}
