package traffic

import (
	"math/bits"
	"time"
)

// precisionBits are how many of a latency's leading bits a Histogram keeps.
const precisionBits = 9

// Histogram counts latencies to within 0.2%. The zero value is empty.
type Histogram struct {
	counts []int64
	total  int64
}

// Add counts one latency.
func (h *Histogram) Add(latency time.Duration) {
	value := uint64(max(latency, 0))
	shift := max(bits.Len64(value)-precisionBits, 0)
	bucket := shift<<(precisionBits-1) + int(value>>shift)
	if bucket >= len(h.counts) {
		h.counts = append(h.counts, make([]int64, bucket+1-len(h.counts))...)
	}
	h.counts[bucket]++
	h.total++
}

// Quantile is the latency that so many thousandths do not exceed. It is not ok if nothing was counted.
func (h *Histogram) Quantile(thousandths int64) (latency time.Duration, ok bool) {
	left := (h.total*thousandths + 999) / 1000
	for bucket, count := range h.counts {
		if left -= count; left <= 0 {
			shift := max(bucket>>(precisionBits-1)-1, 0)
			return time.Duration(bucket-shift<<(precisionBits-1))<<shift + 1<<shift>>1, true
		}
	}
	return 0, false
}
