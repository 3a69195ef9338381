// Package payments is a service on franz-go that charges a card for each order.
// It comes in two versions that differ in one line, and one of them charges twice.
package payments

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Order is a record of the topic "orders".
type Order struct {
	ID    string `json:"id"`
	Cents int    `json:"cents"`
}

// Gateway is the payment provider. It ignores a charge whose idempotency key it has seen.
type Gateway interface {
	Charge(idempotencyKey string, order Order) error
}

// Handler acts on one order.
type Handler func(Gateway, Order) error

// Faulty makes a key up. That covers a retry of the call, but not an order that Kafka delivers again.
func Faulty(gateway Gateway, order Order) error { return gateway.Charge(rand.Text(), order) }

// Fixed takes the key from the order, so every delivery of it has the same.
func Fixed(gateway Gateway, order Order) error { return gateway.Charge(order.ID, order) }

// Serve handles orders until the context ends. The options say how to reach Kafka.
func Serve(ctx context.Context, handle Handler, gateway Gateway, options ...kgo.Opt) error {
	client, err := kgo.NewClient(append(options, kgo.ConsumerGroup("payments"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit())...)
	if err != nil {
		return err
	}
	defer client.Close()
	for ctx.Err() == nil {
		records := client.PollFetches(ctx).Records()
		for _, record := range records {
			var order Order
			if err := json.Unmarshal(record.Value, &order); err != nil {
				return fmt.Errorf("offset %d of partition %d: %w", record.Offset, record.Partition, err)
			}
			if err := handle(gateway, order); err != nil {
				return err
			}
		}
		if err := client.CommitRecords(ctx, records...); err != nil && !errors.Is(err, context.Canceled) {
			return err
		}
	}
	return nil
}
