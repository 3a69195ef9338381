package payments_test

import (
	"context"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim"
	"github.com/kafsim/kafsim/examples/payments"
)

var faulty = flag.Bool("faulty", false, "test the version that charges twice")

var options = kafsim.Options{Duration: 20 * time.Second}

func TestEachOrderIsChargedOnce(t *testing.T) {
	handler := payments.Fixed
	if *faulty {
		handler = payments.Faulty
	}
	kafsim.Run(t, options, func(t *kafsim.T) { shop(t, handler) })
}

// shop places orders while faults strike the cluster and two instances of the service.
func shop(t *kafsim.T, handler payments.Handler) {
	provider := &provider{charges: t.Effect("charge", kafsim.ExactlyOnce), keys: map[string]bool{}}
	for _, name := range []string{"payments-1", "payments-2"} {
		t.Start(name, func(ctx context.Context, p *kafsim.Process) error {
			return payments.Serve(ctx, handler, gateway{provider, p}, kgo.SeedBrokers(p.Brokers()...), kgo.Dialer(p.DialContext))
		})
	}
	t.Unleash()
	for i := range 40 {
		id := fmt.Sprint("order-", i)
		t.Produce("orders", []byte(id), fmt.Appendf(nil, `{"id":%q,"cents":499}`, id))
		provider.charges.Expect(id)
		time.Sleep(500 * time.Millisecond)
	}
}

// provider is the outside world, which outlives every instance.
type provider struct {
	charges *kafsim.Effect
	keys    map[string]bool
}

// gateway is one instance's way to the provider.
type gateway struct {
	*provider
	process *kafsim.Process
}

func (g gateway) Charge(idempotencyKey string, order payments.Order) error {
	return g.charges.DoIf(g.process, order.ID, func() bool {
		isNew := !g.keys[idempotencyKey]
		g.keys[idempotencyKey] = true
		return isNew
	})
}
