package program

import (
	"bytes"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
)

// resender writes as an application does that takes an unknown outcome for a
// failure: it sends the record again.
type resender struct {
	*writer
	doubtful []doubtfulRecord
}

type doubtfulRecord struct {
	original history.RecordID
	record   client.Record
}

// send writes a new record, after those that are due to be sent again.
func (r *resender) send(topic string) {
	for len(r.doubtful) > 0 {
		d := r.doubtful[0]
		r.doubtful = r.doubtful[1:]
		r.resend(d)
	}
	id := r.rig.Recorder.NextRecord()
	record := r.payloads.next(topic, id)
	record.Key = bytes.Clone(record.Key)
	record.Headers = []client.Header{{Key: identityHeader, Value: bytes.Clone(record.Headers[0].Value)}}
	r.sendRecord(record, func(err error) { r.note(doubtfulRecord{id, record}, err) })
}

func (r *resender) resend(d doubtfulRecord) {
	id := r.rig.Recorder.Resend(r.id, history.NoPartition, d.original, r.acks)
	r.submit(id, d.record, func(err error) { r.note(d, err) })
}

func (r *resender) note(d doubtfulRecord, err error) {
	if err != nil && client.MaybeWritten(err) {
		r.doubtful = append(r.doubtful, d)
	}
}
