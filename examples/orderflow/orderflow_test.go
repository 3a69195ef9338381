package orderflow_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafsim/kafsim"
	"github.com/kafsim/kafsim/examples/orderflow"
)

const stock = 30

var options = kafsim.Options{
	Topics:   []kafsim.Topic{{Name: "orders"}, {Name: "reservations"}, {Name: "payments"}, {Name: "shipments"}},
	Set:      []string{"topic.partitions=1"},
	Duration: 20 * time.Second,
}

func TestOrdersFlowAsIfNothingFailed(t *testing.T) {
	kafsim.Run(t, options, func(t *kafsim.T) {
		shop := open(t)
		t.Unleash()
		random := rand.New(rand.NewPCG(t.Seed(), 0))
		for range 20 {
			shop.place(1 + random.IntN(3))
			time.Sleep(time.Second)
		}
		shop.check()
	})
}

func TestInventoryRemembersItsStockAfterACrash(t *testing.T) {
	calm := options
	calm.Faults, calm.Seeds = "none", 1
	kafsim.Run(t, calm, func(t *kafsim.T) {
		shop := open(t)
		first := shop.place(stock - 1)
		t.Await("the first order is shipped", func() bool { return shop.parcels.Count(first) == 1 })
		t.Inject(kafsim.Fault{Kind: "crash", Target: "inventory", For: time.Second})
		shop.place(2)
		shop.place(1)
		shop.check()
	})
}

// shop is the three services, and a model of what they must do.
type shop struct {
	t                *kafsim.T
	charges, parcels *kafsim.Effect
	left             int
	want             map[string][]orderflow.Kind // by order
}

func open(t *kafsim.T) *shop {
	s := &shop{
		t: t, charges: t.Effect("charge", kafsim.ExactlyOnce), parcels: t.Effect("parcel", kafsim.ExactlyOnce),
		left: stock, want: map[string][]orderflow.Kind{},
	}
	start := func(name string, build func(*kafsim.Process) orderflow.Service) {
		t.Start(name, func(ctx context.Context, p *kafsim.Process) error {
			return build(p).Serve(ctx, kgo.SeedBrokers(p.Brokers()...), kgo.Dialer(p.DialContext))
		})
	}
	start("inventory", func(*kafsim.Process) orderflow.Service { return orderflow.Inventory(stock) })
	start("billing", func(p *kafsim.Process) orderflow.Service {
		return orderflow.Billing(func(order string) error { return s.charges.DoOnce(p, order) })
	})
	start("shipping", func(p *kafsim.Process) orderflow.Service {
		return orderflow.Shipping(func(order string) error { return s.parcels.DoOnce(p, order) })
	})
	return s
}

func (s *shop) place(quantity int) (order string) {
	order = fmt.Sprint("order-", len(s.want))
	value, err := json.Marshal(orderflow.Event{Kind: orderflow.Placed, Order: order, Quantity: quantity})
	require.NoError(s.t, err)
	s.t.Produce("orders", []byte(order), value)
	if quantity > s.left {
		s.want[order] = []orderflow.Kind{orderflow.Placed, orderflow.Rejected}
		return order
	}
	s.left -= quantity
	s.want[order] = []orderflow.Kind{orderflow.Placed, orderflow.Reserved, orderflow.Paid, orderflow.Shipped}
	s.charges.Expect(order)
	s.parcels.Expect(order)
	return order
}

// check compares each order's events with the model.
func (s *shop) check() {
	s.t.Finish()
	got := map[string][]orderflow.Kind{}
	for _, topic := range options.Topics {
		for _, record := range s.t.Consume(topic.Name) {
			var event orderflow.Event
			require.NoError(s.t, json.Unmarshal(record.Value, &event))
			if event.Order != "" {
				got[event.Order] = append(got[event.Order], event.Kind)
			}
		}
	}
	assert.Equal(s.t, s.want, got)
}
