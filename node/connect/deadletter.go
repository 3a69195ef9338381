package connect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/node/connect/internal/topiclog"
)

// deadLetters takes the records that a tolerant sink cannot convert.
type deadLetters struct {
	*run
	producer *client.Producer // nil if there is no topic for them
	failure  error
}

func (r *run) openDeadLetters() (d *deadLetters, err error) {
	d = &deadLetters{run: r}
	if r.config.DeadLetters.Name == "" {
		return d, nil
	}
	if err := topiclog.Ensure(r.worker.admin, r.config.DeadLetters); err != nil {
		return nil, fmt.Errorf("cannot prepare the dead-letter topic: %w", err)
	}
	d.producer, err = r.newProducer("")
	return d, err
}

// send copies a record as it is, with headers that say what went wrong if those are wanted.
func (d *deadLetters) send(original client.ConsumerRecord, stage string, cause error) error {
	if d.producer == nil {
		d.observer.Skipped(original)
		return nil
	}
	letter := client.Record{Topic: d.config.DeadLetters.Name, Timestamp: max(original.Timestamp, 0), Key: original.Key, Value: original.Value, Headers: original.Headers}
	if d.config.contextHeaders {
		letter.Headers = slices.Clip(letter.Headers)
		for _, header := range [][2]string{
			{"topic", original.Partition.Topic}, {"partition", strconv.Itoa(int(original.Partition.Index))}, {"offset", strconv.FormatInt(original.Offset, 10)},
			{"connector.name", d.ID.Connector}, {"task.id", strconv.Itoa(d.ID.Index)}, {"stage", stage}, {"exception.message", cause.Error()},
		} {
			letter.Headers = append(letter.Headers, client.Header{Key: "__connect.errors." + header[0], Value: []byte(header[1])})
		}
	}
	return d.producer.Send(letter, func(_ client.Receipt, err error) {
		if d.failure = cmp.Or(d.failure, err); err == nil {
			d.observer.DeadLettered(original)
		}
	})
}

// flush waits for the letters so far, so that no commit passes one that is lost.
func (d *deadLetters) flush() error {
	if d.producer == nil {
		return nil
	}
	err := d.producer.Flush()
	return cmp.Or(d.failure, err)
}
