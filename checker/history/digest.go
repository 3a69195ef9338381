package history

import (
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// digest is a running hash of words. It leaves out error texts and the order
// numbers of instants, so rewording an error or skipping an empty poll keeps it.
type digest uint64

func (d *digest) add(words ...int64) {
	const prime1, prime2 = 0x9e3779b185ebca87, 0xc2b2ae3d27d4eb4f
	state := uint64(*d)
	for _, word := range words {
		state = bits.RotateLeft64(state+(uint64(word)+1)*prime2, 31) * prime1
	}
	*d = digest(state)
}

func (d *digest) addText(text string) { d.add(int64(xxhash.Sum64String(text))) }
