package record

import (
	"encoding/binary"
	"fmt"

	"github.com/kafsim/kafsim/internal/slab"
)

// Record is one message. A nil key or value is null, which differs from empty.
type Record struct {
	Offset    int64
	Timestamp int64 // Unix milliseconds
	Key       []byte
	Value     []byte
	Headers   []Header
}

// Header is one of a record's named values. Names may repeat.
type Header struct {
	Key   string
	Value []byte
}

// headerStock saves allocations for the headers of the records that are read.
type headerStock struct {
	slab    slab.Of[Header]
	lastKey string // which the next header most likely has too
}

// Iterator walks the records of one batch:
//
//	records := codecs.Records(batch)
//	for records.Next() {
//		use(records.Record)
//	}
//	return records.Err()
type Iterator struct {
	// Record is the current record. Its slices stay valid for good, but point
	// into the batch, so they must not be modified.
	Record Record

	batch     Batch
	rest      []byte // the uncompressed records after Record
	remaining int32  // how many of them the header promises
	err       error
	headers   *headerStock // nil if they are only checked
}

// Records returns an iterator over batch. It does not check the CRC.
func (c *Codecs) Records(batch Batch) Iterator {
	if batch.Count() < 0 {
		return Iterator{err: fmt.Errorf("%w: it claims %d records", ErrInvalid, batch.Count())}
	}
	plain, err := c.decompress(batch.Codec(), batch[HeaderSize:])
	return Iterator{batch: batch, rest: plain, remaining: batch.Count(), err: err, headers: &c.headers}
}

// Next moves to the next record and reports whether there is one.
func (it *Iterator) Next() bool {
	switch {
	case it.err != nil:
	case it.remaining == 0:
		if len(it.rest) > 0 {
			it.err = fmt.Errorf("%w: %d bytes follow its last record", ErrInvalid, len(it.rest))
		}
	case it.decode():
		it.remaining--
		return true
	default:
		count := it.batch.Count()
		it.err = fmt.Errorf("%w: record %d of %d is malformed", ErrInvalid, count-it.remaining+1, count)
	}
	return false
}

// Err says why Next stopped early, if it did.
func (it *Iterator) Err() error { return it.err }

func (it *Iterator) decode() bool {
	outer := reader{rest: it.rest}
	body := outer.nullable()
	if len(body) == 0 {
		return false
	}
	it.rest = outer.rest

	fields := reader{rest: body[1:]} // after the unused attributes
	it.Record.Timestamp = it.batch.BaseTimestamp() + fields.varint()
	if it.batch.HasLogAppendTime() {
		it.Record.Timestamp = it.batch.MaxTimestamp()
	}
	it.Record.Offset = it.batch.BaseOffset() + fields.varint()
	it.Record.Key = fields.nullable()
	it.Record.Value = fields.nullable()
	it.Record.Headers = fields.headers(it.headers)
	return !fields.failed && len(fields.rest) == 0
}

// reader takes fields off the front of a record. Once it fails, it yields zeros.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) fail() { r.rest, r.failed = nil, true }

func (r *reader) varint() int64 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		zigzag := int64(r.rest[0])
		r.rest = r.rest[1:]
		return zigzag>>1 ^ -(zigzag & 1)
	}
	value, size := binary.Varint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *reader) nullable() []byte {
	length := r.varint()
	if length < 0 {
		return nil
	}
	if length > int64(len(r.rest)) {
		r.fail()
		return nil
	}
	field := r.rest[:length:length]
	r.rest = r.rest[length:]
	return field
}

func (r *reader) headers(stock *headerStock) []Header {
	// A Header takes twenty times the two bytes of an empty one, so the count needs a bound of its own.
	const headerSizeMin, headersMax = 2, 1 << 20
	count := r.varint()
	if count == 0 {
		return nil
	}
	if count < 0 || count > int64(min(len(r.rest)/headerSizeMin, headersMax)) {
		r.fail()
		return nil
	}
	var headers []Header
	if stock != nil {
		headers = stock.slab.Take(int(count))
	}
	for i := range count {
		key, value := r.nullable(), r.nullable()
		if key == nil {
			r.fail()
			return nil
		}
		if stock != nil {
			if stock.lastKey != string(key) {
				stock.lastKey = string(key)
			}
			headers[i] = Header{Key: stock.lastKey, Value: value}
		}
	}
	return headers
}
