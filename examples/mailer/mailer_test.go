package mailer_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim"
	"github.com/kafsim/kafsim/examples/mailer"
)

func TestEveryUserIsWelcomed(t *testing.T) {
	if !kafsim.HasOverlay() {
		t.Skip("kafka-go needs `kafsim test`")
	}
	options := kafsim.Options{
		Topics:   []kafsim.Topic{{Name: "signups", Partitions: 3}, {Name: "welcomed", Partitions: 1}},
		Duration: 20 * time.Second,
		Allow:    []string{"duplicate"}, // kafka-go has no idempotent producer
	}
	kafsim.Run(t, options, func(t *kafsim.T) {
		mails := t.Effect("mail", kafsim.AtLeastOnce)
		t.Start("mailer", func(ctx context.Context, p *kafsim.Process) error {
			send := func(address string) error { return mails.Do(p, address) }
			return mailer.Serve(ctx, mailer.Config{Brokers: p.Brokers(), Dial: p.DialContext, Send: send})
		})
		t.Unleash()
		for i := range 40 {
			address := fmt.Sprintf("user-%d@example.com", i)
			t.Produce("signups", []byte(address), nil)
			mails.Expect(address)
			time.Sleep(500 * time.Millisecond)
		}
		t.Finish()

		welcomed := map[string]bool{}
		for _, record := range t.Consume("welcomed") {
			welcomed[string(record.Key)] = true
		}
		assert.Len(t, welcomed, 40)
	})
}
