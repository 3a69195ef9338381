package ledger_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/rcrowley/go-metrics"
	"github.com/stretchr/testify/assert"

	"github.com/kafsim/kafsim"
	"github.com/kafsim/kafsim/examples/ledger"
)

func TestEachDepositIsBookedOnce(t *testing.T) {
	if !kafsim.HasOverlay() {
		t.Skip("sarama needs `kafsim test`")
	}
	metrics.UseNilMetrics = true // they tick on the real clock
	options := kafsim.Options{
		Topics:   []kafsim.Topic{{Name: "deposits"}, {Name: "receipts", Partitions: 1}},
		Duration: 20 * time.Second,
		Allow:    []string{"duplicate"}, // the producer is not idempotent, and a second receipt does no harm
	}
	kafsim.Run(t, options, func(t *kafsim.T) {
		tables := &tables{bookings: t.Effect("booking", kafsim.ExactlyOnce), balances: map[string]int{}, next: map[int32]int64{}}
		for _, name := range []string{"ledger-1", "ledger-2"} {
			t.Start(name, func(ctx context.Context, p *kafsim.Process) error {
				settings := sarama.NewConfig()
				settings.Net.Proxy.Enable, settings.Net.Proxy.Dialer = true, p
				return ledger.Serve(ctx, connection{tables, p}, p.Brokers(), settings)
			})
		}
		t.Unleash()
		want := map[string]int{}
		for i := range 40 {
			id, account, cents := fmt.Sprint("deposit-", i), fmt.Sprint("account-", i%7), 100+i
			t.Produce("deposits", []byte(account), fmt.Appendf(nil, `{"id":%q,"account":%q,"cents":%d}`, id, account, cents))
			tables.bookings.Expect(id)
			want[account] += cents
			time.Sleep(500 * time.Millisecond)
		}
		t.Finish()

		assert.Equal(t, want, tables.balances)
		receipts := map[string]bool{}
		for _, record := range t.Consume("receipts") {
			receipts[string(record.Value)] = true
		}
		assert.Len(t, receipts, 40)
	})
}

// tables are the database, which outlives every member.
type tables struct {
	bookings *kafsim.Effect
	balances map[string]int
	next     map[int32]int64 // the lowest offset of each partition that has not been booked
}

// connection is one member's way to the database.
type connection struct {
	*tables
	process *kafsim.Process
}

func (c connection) Book(partition int32, offset int64, deposit ledger.Deposit) error {
	return c.bookings.DoIf(c.process, deposit.ID, func() bool {
		if offset < c.next[partition] {
			return false
		}
		c.next[partition] = offset + 1
		c.balances[deposit.Account] += deposit.Cents
		return true
	})
}
