package clients

import (
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/sim"
	"github.com/kafsim/kafsim/workloads/scenario"
)

const (
	// identityHeader carries a record's number, so that equal values are never confused.
	identityHeader = "id"
	identityBytes  = 8
)

func newRecord(random *sim.Rand, workload scenario.Workload) *kgo.Record {
	record := &kgo.Record{Value: make([]byte, workload.RecordSize)}
	random.Fill(record.Value)
	for i, b := range record.Value {
		record.Value[i] = 'a' + b%16
	}
	if workload.Keys > 0 {
		record.Key = []byte("key-" + strconv.Itoa(random.Int(workload.Keys)))
	}
	return record
}

func stamp(record *kgo.Record, id history.RecordID) {
	record.Headers = []kgo.RecordHeader{{Key: identityHeader, Value: binary.BigEndian.AppendUint64(nil, uint64(id))}}
}

// identityOf passes over the headers that a proxy may have added.
func identityOf(record *kgo.Record) history.RecordID {
	for _, header := range record.Headers {
		if header.Key == identityHeader && len(header.Value) == identityBytes {
			return history.RecordID(binary.BigEndian.Uint64(header.Value))
		}
	}
	return history.NoRecord
}

func checksumOf(record *kgo.Record) uint64 {
	return bits.RotateLeft64(xxhash.Sum64(record.Key), 1) ^ xxhash.Sum64(record.Value)
}
