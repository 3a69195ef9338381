package wire

import (
	"time"

	"github.com/kafsim/kafsim/sim"
)

// backoffCeiling keeps the arithmetic in range when a setting means "forever".
const backoffCeiling = 365 * 24 * time.Hour

// Backoff is Kafka's exponential backoff: it doubles from First up to Max, give
// or take a fifth. If Max is no greater than First, it is constant.
type Backoff struct{ First, Max time.Duration }

// After returns the wait that follows that many earlier failures.
func (b Backoff) After(failures int, random *sim.Rand) time.Duration {
	limit := min(b.Max, backoffCeiling)
	if limit <= b.First {
		return limit
	}
	wait := b.First
	for ; failures > 0 && 0 < wait && wait < limit; failures-- {
		wait = min(2*wait, limit)
	}
	return min(random.Between(wait-wait/5, wait+wait/5), limit)
}
