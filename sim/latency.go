package sim

import "time"

// Latency is a delay with a long tail, as networks and disks have.
type Latency struct {
	Base   time.Duration // the least it takes
	Jitter time.Duration // up to this much is added, evenly spread
	Tail   time.Duration // one draw in 64 adds up to this much; half of those double it, and so on, up to 64 times
}

// Draw returns one delay.
func (l Latency) Draw(r *Rand) time.Duration {
	delay := l.Base + r.Between(0, l.Jitter)
	if l.Tail == 0 || r.Int(64) != 0 {
		return delay
	}
	tail := l.Tail
	for tail < 64*l.Tail && r.Percent(50) {
		tail *= 2
	}
	return delay + r.Between(0, tail)
}

// Bandwidth is a rate in bytes per second. Zero means no limit.
type Bandwidth int64

// TimeFor is how long that many bytes take.
func (b Bandwidth) TimeFor(bytes int) time.Duration {
	if b == 0 {
		return 0
	}
	return time.Duration(int64(bytes) * int64(time.Second) / int64(b))
}
