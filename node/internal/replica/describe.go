package replica

import "github.com/kafsim/kafsim/node/internal/log"

// Size is the bytes of this replica's segments.
func (p *Partition) Size() int64 { return p.log.Size() }

// Producers lists the idempotent producers that this replica remembers.
func (p *Partition) Producers() []log.ProducerState { return p.log.Producers() }
