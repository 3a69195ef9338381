package record

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/golang/snappy"
)

// The Java client wraps snappy in the xerial library's framing: a header, then
// blocks that each start with their length. Other clients send one bare block.
const (
	xerialMagic     = "\x82SNAPPY\x00"
	xerialHeader    = xerialMagic + "\x00\x00\x00\x01" + "\x00\x00\x00\x01" // its version, and the oldest that can read it
	xerialBlockSize = 32 << 10
)

func appendXerial(out, plain []byte) []byte {
	out = append(out, xerialHeader...)
	for chunk := range slices.Chunk(plain, xerialBlockSize) {
		block := snappy.Encode(nil, chunk)
		out = append(binary.BigEndian.AppendUint32(out, uint32(len(block))), block...)
	}
	return out
}

func decompressSnappy(packed []byte) (plain []byte, err error) {
	if len(packed) < len(xerialHeader) || !bytes.HasPrefix(packed, []byte(xerialMagic)) {
		return appendSnappyBlock(nil, packed)
	}
	for rest := packed[len(xerialHeader):]; len(rest) > 0; {
		if len(rest) < 4 || int64(binary.BigEndian.Uint32(rest)) > int64(len(rest)-4) {
			return nil, snappy.ErrCorrupt
		}
		end := 4 + int(binary.BigEndian.Uint32(rest))
		if plain, err = appendSnappyBlock(plain, rest[4:end]); err != nil {
			return nil, err
		}
		rest = rest[end:]
	}
	return plain, nil
}

func appendSnappyBlock(plain, block []byte) ([]byte, error) {
	size, err := snappy.DecodedLen(block)
	if err != nil {
		return nil, err
	}
	start := len(plain)
	if size > DecompressedSizeMax-start {
		return nil, errTooLarge
	}
	plain = slices.Grow(plain, size)[:start+size]
	_, err = snappy.Decode(plain[start:], block)
	return plain, err
}
