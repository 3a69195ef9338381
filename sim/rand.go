package sim

import (
	"math/bits"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Rand is a SplitMix64 stream. It uses integers only, and depends on no Go
// release, so a seed means the same on every machine for good.
type Rand struct{ state uint64 }

// NewRand returns the stream of that name for a seed. Streams are independent:
// drawing more from one never changes another.
func NewRand(seed uint64, name string) *Rand {
	return &Rand{state: mix(mix(seed) ^ xxhash.Sum64String(name))}
}

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 {
	r.state += 0x9e3779b97f4a7c15
	return mix(r.state)
}

// Int returns a number from 0 up to, but not including, a positive limit.
func (r *Rand) Int(limit int) int {
	Assert(limit > 0, "a random number has a positive limit")
	return int(r.below(uint64(limit)))
}

// Between returns a duration from low to high, both included.
func (r *Rand) Between(low, high time.Duration) time.Duration {
	Assert(low <= high, "a random duration has ordered bounds")
	return low + time.Duration(r.below(uint64(high-low)+1))
}

// Percent returns true that many times in a hundred.
func (r *Rand) Percent(chance int) bool { return r.Int(100) < chance }

// UUID returns a random identifier that is not zero.
func (r *Rand) UUID() (id [16]byte) {
	r.Fill(id[:])
	id[6] = id[6]&0x0f | 0x40
	return id
}

// Fill overwrites data with random bytes.
func (r *Rand) Fill(data []byte) {
	var word uint64
	for i := range data {
		if i%8 == 0 {
			word = r.Uint64()
		}
		data[i] = byte(word)
		word >>= 8
	}
}

// Pick returns one of the items, of which there is at least one.
func Pick[T any](r *Rand, items []T) T { return items[r.Int(len(items))] }

// Shuffle puts the items in a random order.
func Shuffle[T any](r *Rand, items []T) {
	for i := len(items) - 1; i > 0; i-- {
		j := r.Int(i + 1)
		items[i], items[j] = items[j], items[i]
	}
}

func (r *Rand) below(limit uint64) uint64 {
	high, _ := bits.Mul64(r.Uint64(), limit)
	return high
}

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
