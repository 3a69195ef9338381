package netsim

import "math/bits"

// Buffers come in powers of two. Larger messages are rare, and would hold their memory for good.
const (
	bufferBitsMin = 8
	bufferBitsMax = 18
)

// buffers holds those that readers have released, by size. The last one in is
// the first out, so that the few in use stay in the CPU's cache.
type buffers [bufferBitsMax + 1][][]byte

// Buffer returns an empty buffer with room for more than size bytes, to fill and pass to WriteBuffer.
func (c *Conn) Buffer(size int) []byte {
	class := max(bits.Len(uint(size)), bufferBitsMin)
	if class > bufferBitsMax {
		return make([]byte, 0, size+1)
	}
	free := &c.network.buffers[class]
	if last := len(*free) - 1; last >= 0 {
		buffer := (*free)[last]
		(*free)[last], *free = nil, (*free)[:last]
		return buffer
	}
	return make([]byte, 0, 1<<class)
}

// WriteBuffer is Write for bytes of which the caller keeps nothing that was
// written. If all of them go at once, the reader may Release them.
func (c *Conn) WriteBuffer(buffer []byte) int { return c.write(buffer, true) }

// Release promises that nothing refers to the bytes of the latest Read any more.
func (c *Conn) Release() {
	class := bits.Len(uint(cap(c.releasable))) - 1
	if bufferBitsMin <= class && class <= bufferBitsMax && c.network.tap == nil { // a tap may keep what it saw
		c.network.buffers[class] = append(c.network.buffers[class], c.releasable[:0])
	}
	c.releasable = nil
}
