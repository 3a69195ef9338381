package record

import (
	"encoding/binary"
	"math"
)

// PartitionOf is where Java's default partitioner puts a record with this key.
func PartitionOf(key []byte, partitions int) int32 {
	return (murmur2(key) & math.MaxInt32) % int32(partitions)
}

// murmur2 is Austin Appleby's MurmurHash2 with Kafka's seed.
func murmur2(data []byte) int32 {
	const seed, multiplier = 0x9747b28c, 0x5bd1e995
	hash := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		word := binary.LittleEndian.Uint32(data) * multiplier
		hash = hash*multiplier ^ (word^word>>24)*multiplier
	}
	if len(data) > 0 {
		for i, b := range data {
			hash ^= uint32(b) << (8 * i)
		}
		hash *= multiplier
	}
	hash = (hash ^ hash>>13) * multiplier
	return int32(hash ^ hash>>15)
}
