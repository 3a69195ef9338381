package broker

import (
	"github.com/kafsim/kafsim/node/internal/metadata"
	"github.com/kafsim/kafsim/node/internal/replica"
)

type groups struct{}

func (b *Broker) serveGroups() {}

func (*groups) roleChanged(*replica.Partition) {}

func (*groups) metadataChanged(*metadata.Delta) {}
