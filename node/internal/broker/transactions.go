package broker

import (
	"github.com/kafsim/kafsim/internal/wire"
	"github.com/kafsim/kafsim/node/internal/replica"
)

type transactions struct{}

func (b *Broker) serveTransactions() {
	wire.Handle(b.server, 0, 5, b.initProducerID)
}

func (*transactions) roleChanged(*replica.Partition) {}
