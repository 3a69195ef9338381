package consumer

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
)

type abortedTransaction = kmsg.FetchResponseTopicPartitionAbortedTransaction

// aborts follows the aborted transactions through the batches of one fetch.
type aborts struct {
	ahead     []abortedTransaction // those not reached yet, by first offset
	producers []int64              // whose transaction has been reached, but not yet its marker
}

func newAborts(listed []abortedTransaction) aborts {
	ahead := slices.Clone(listed)
	slices.SortFunc(ahead, func(a, b abortedTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return aborts{ahead: ahead}
}

// covers takes each batch in turn, and reports whether its records were aborted.
func (a *aborts) covers(batch record.Batch, codecs *record.Codecs) (bool, error) {
	for len(a.ahead) > 0 && a.ahead[0].FirstOffset <= batch.LastOffset() {
		a.producers, a.ahead = append(a.producers, a.ahead[0].ProducerID), a.ahead[1:]
	}
	if len(a.producers) == 0 || !batch.IsTransactional() || !slices.Contains(a.producers, batch.ProducerID()) {
		return false, nil
	}
	ends, err := isAbortMarker(batch, codecs)
	if ends {
		a.producers = slices.DeleteFunc(a.producers, func(id int64) bool { return id == batch.ProducerID() })
	}
	return true, err
}

func isAbortMarker(batch record.Batch, codecs *record.Codecs) (bool, error) {
	if !batch.IsControl() {
		return false, nil
	}
	records := codecs.Records(batch)
	if !records.Next() { // compaction has emptied it
		return false, records.Err()
	}
	key := records.Record.Key
	if len(key) < 4 {
		return false, fmt.Errorf("a marker's key has %d bytes", len(key))
	}
	return binary.BigEndian.Uint16(key[2:]) == 0, nil
}
