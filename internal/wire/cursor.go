package wire

import (
	"encoding/binary"
	"slices"
)

// cursor reads a flexible message. Once it meets anything that it does not
// expect it is spoiled, and reads zeros.
type cursor struct {
	data    []byte
	at      int
	spoiled bool
}

func (c *cursor) has(size int) bool {
	if len(c.data)-c.at < size {
		c.spoil()
		return false
	}
	c.at += size
	return true
}

func (c *cursor) spoil() { c.spoiled, c.at = true, len(c.data) }

func (c *cursor) complete() bool { return !c.spoiled && c.at == len(c.data) }

func (c *cursor) int8() int8 {
	if !c.has(1) {
		return 0
	}
	return int8(c.data[c.at-1])
}

func (c *cursor) int16() int16 {
	if !c.has(2) {
		return 0
	}
	return int16(binary.BigEndian.Uint16(c.data[c.at-2:]))
}

func (c *cursor) int32() int32 {
	if !c.has(4) {
		return 0
	}
	return int32(binary.BigEndian.Uint32(c.data[c.at-4:]))
}

func (c *cursor) int64() int64 {
	if !c.has(8) {
		return 0
	}
	return int64(binary.BigEndian.Uint64(c.data[c.at-8:]))
}

func (c *cursor) uuid() (id [16]byte) {
	if c.has(len(id)) {
		id = [16]byte(c.data[c.at-len(id):])
	}
	return id
}

// expect reads one byte that must have the value: a null, an empty list, a count of tags.
func (c *cursor) expect(value int8) {
	if c.int8() != value {
		c.spoil()
	}
}

// length reads a compact length, which is -1 for null. It cannot exceed what is left.
func (c *cursor) length() int {
	value, size := binary.Uvarint(c.data[c.at:])
	if size <= 0 || size > binary.MaxVarintLen32 || value > uint64(len(c.data)-c.at-size+1) {
		c.spoil()
		return -1
	}
	c.at += size
	return int(value) - 1
}

func (c *cursor) bytes() []byte {
	size := c.length()
	if size < 0 || !c.has(size) {
		return nil
	}
	return c.data[c.at-size : c.at : c.at]
}

// list reads the length of a list whose items take at least itemSizeMin bytes,
// and returns that many items. They are left as they were, to be overwritten.
func list[T any](c *cursor, items []T, itemSizeMin int) []T {
	count := max(c.length(), 0)
	if count*itemSizeMin > len(c.data)-c.at {
		c.spoil()
		count = 0
	}
	if count > cap(items) {
		items = slices.Grow(items[:cap(items)], count-cap(items))
	}
	return items[:count]
}
