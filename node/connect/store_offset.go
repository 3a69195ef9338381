package connect

import (
	"fmt"
	"slices"

	"github.com/kafsim/kafsim/node/client"
)

// offsets is what a worker has read of the offsets topic, by key.
type offsets map[string][]byte

func (o offsets) apply(record client.ConsumerRecord) { o[string(record.Key)] = record.Value }

// offsetKey is Kafka's, such as ["lines",{"filename":"in.txt"}].
func offsetKey(connector string, source Fields) []byte {
	return List(String(connector), Struct(source)).appendJSON(nil)
}

// readOffsets implements SourceContext.Offsets. Like Kafka it waits for as long as it takes.
func (r *run) readOffsets(sources ...Fields) ([]Fields, error) {
	w := r.worker
	for {
		err := w.offsetLog.ReadToEnd(w.config.consumer.RequestTimeout)
		if err == nil {
			break
		}
		if !r.Sleep(retryPause) {
			return nil, err
		}
	}
	found := make([]Fields, len(sources))
	for i, source := range sources {
		if stored := w.offsets[string(offsetKey(r.ID.Connector, source))]; stored != nil {
			value, err := parseJSON(stored)
			if err != nil || value.kind != KindStruct {
				return nil, fmt.Errorf("the stored offset of %v is not a JSON object", Struct(source))
			}
			found[i] = value.fields
		}
		r.observer.Resumed(source, found[i])
	}
	return found, nil
}

// unstored holds the latest offset of each source that has yet to be stored.
type unstored []place

// place is an offset in a source.
type place struct {
	key            string
	source, offset Fields
}

func (u *unstored) put(p place) {
	if i := slices.IndexFunc(*u, func(other place) bool { return other.key == p.key }); i >= 0 {
		(*u)[i] = p
	} else {
		*u = append(*u, p)
	}
}

// store hands an offset to a producer. A nil one deletes what is stored.
func (r *run) store(producer *client.Producer, p place, done func(client.Receipt, error)) error {
	record := client.Record{Topic: r.worker.config.OffsetTopic.Name, Key: []byte(p.key)}
	if p.offset != nil {
		record.Value = Struct(p.offset).appendJSON(nil)
	}
	r.observer.Storing(p.source, p.offset)
	return producer.Send(record, done)
}
