// Package ledger is a consumer group on sarama that books deposits in a database, and sends a receipt for each.
// The database keeps each partition's offset in the transaction that books, so no deposit counts twice.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/IBM/sarama"
)

// Deposit is a record of the topic "deposits".
type Deposit struct {
	ID      string `json:"id"`
	Account string `json:"account"`
	Cents   int    `json:"cents"`
}

// Database holds the balances.
type Database interface {
	// Book adds a deposit, unless it has booked that offset of the partition or a later one.
	Book(partition int32, offset int64, deposit Deposit) error
}

// Serve is a member of the group until the context ends. The settings say how to reach Kafka.
func Serve(ctx context.Context, database Database, brokers []string, settings *sarama.Config) (err error) {
	settings.Consumer.Offsets.Initial = sarama.OffsetOldest
	settings.Producer.RequiredAcks, settings.Producer.Return.Successes = sarama.WaitForAll, true
	receipts, err := sarama.NewSyncProducer(brokers, settings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, receipts.Close()) }()
	group, err := sarama.NewConsumerGroup(brokers, "ledger", settings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, group.Close()) }()
	for err == nil && ctx.Err() == nil { // each rebalance ends a session
		err = group.Consume(ctx, []string{"deposits"}, bookkeeper{database, receipts})
	}
	return err
}

type bookkeeper struct {
	database Database
	receipts sarama.SyncProducer
}

func (bookkeeper) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (bookkeeper) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (b bookkeeper) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		if err := b.book(message); err != nil {
			return fmt.Errorf("offset %d of partition %d: %w", message.Offset, message.Partition, err)
		}
		session.MarkMessage(message, "")
	}
	return nil
}

func (b bookkeeper) book(message *sarama.ConsumerMessage) error {
	var deposit Deposit
	if err := json.Unmarshal(message.Value, &deposit); err != nil {
		return err
	}
	if err := b.database.Book(message.Partition, message.Offset, deposit); err != nil {
		return err
	}
	_, _, err := b.receipts.SendMessage(&sarama.ProducerMessage{Topic: "receipts", Value: sarama.StringEncoder(deposit.ID)})
	return err
}
