package broker

import "github.com/kafsim/kafsim/internal/wire"

func (b *Broker) serveLogs() {
	wire.Handle(b.server, 3, 13, onDisk(b, b.produce))
	wire.Handle(b.server, 4, 18, onDisk(b, b.fetch))
	wire.Handle(b.server, 0, 2, onDisk(b, b.deleteRecords))
	wire.Handle(b.server, 1, 11, b.listOffsets)
	wire.Handle(b.server, 2, 4, b.offsetForLeaderEpoch)
}
