// Package orderflow is three event-sourced services on franz-go that never call each other:
//
//	orders → inventory → reservations → billing → payments → shipping → shipments
//
// None has a database or a committed offset. What one knows, it rebuilds from its own topic when it starts.
package orderflow

// Kind says what has happened to an order.
type Kind string

// An order is placed, and then either rejected, or reserved, paid and shipped.
const (
	Placed   Kind = "placed"
	Rejected Kind = "rejected"
	Reserved Kind = "reserved"
	Paid     Kind = "paid"
	Shipped  Kind = "shipped"

	started Kind = "started" // concerns no order: an instance has taken its topic over
)

// Event is a record of any of the topics, each of which has one partition.
type Event struct {
	Kind     Kind   `json:"kind"`
	Order    string `json:"order,omitempty"`
	Quantity int    `json:"quantity,omitempty"`
}

// Inventory reserves from a stock, for as long as that lasts. Its view is what is left.
func Inventory(stock int) Service {
	return Service{
		Name: "inventory", Input: "orders", Wants: Placed, Output: "reservations",
		Decide: func(order Event) (Kind, error) {
			if order.Quantity > stock {
				return Rejected, nil
			}
			return Reserved, nil
		},
		Apply: func(answer Event) {
			if answer.Kind == Reserved {
				stock -= answer.Quantity
			}
		},
	}
}

// Billing charges for what is reserved. A crash can come between the charge and its event, so charge must be idempotent.
func Billing(charge func(order string) error) Service {
	return Service{
		Name: "billing", Input: "reservations", Wants: Reserved, Output: "payments",
		Decide: func(reservation Event) (Kind, error) { return Paid, charge(reservation.Order) },
	}
}

// Shipping sends what is paid. Like a charge, ship must be idempotent.
func Shipping(ship func(order string) error) Service {
	return Service{
		Name: "shipping", Input: "payments", Wants: Paid, Output: "shipments",
		Decide: func(payment Event) (Kind, error) { return Shipped, ship(payment.Order) },
	}
}
