// Package mailer is a service on kafka-go that welcomes each new user, and tells other services that it has.
// It commits last, so after a crash a user may get the mail twice, but never not at all.
package mailer

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/segmentio/kafka-go"
)

// Config says how to reach Kafka and the mail server.
type Config struct {
	Brokers []string
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	Send    func(address string) error
}

// Serve reads "signups", whose keys are addresses, until the context ends.
func Serve(ctx context.Context, config Config) (err error) {
	signups := kafka.NewReader(kafka.ReaderConfig{
		Brokers: config.Brokers, GroupID: "mailer", Topic: "signups",
		Dialer: &kafka.Dialer{DialFunc: config.Dial, Timeout: 10 * time.Second},
	})
	transport := &kafka.Transport{Dial: config.Dial}
	defer transport.CloseIdleConnections()
	welcomed := &kafka.Writer{
		Addr: kafka.TCP(config.Brokers...), Topic: "welcomed", Transport: transport,
		RequiredAcks: kafka.RequireAll, BatchSize: 1,
	}
	defer func() { err = errors.Join(err, signups.Close(), welcomed.Close()) }()
	for {
		signup, err := signups.FetchMessage(ctx)
		if err != nil {
			return err
		}
		if err := config.Send(string(signup.Key)); err != nil {
			return err
		}
		if err := welcomed.WriteMessages(ctx, kafka.Message{Key: signup.Key}); err != nil {
			return err
		}
		if err := signups.CommitMessages(ctx, signup); err != nil {
			return err
		}
	}
}
