package program

import (
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/client"
	"github.com/kafsim/kafsim/sim"
)

const (
	// identityHeader carries a record's number, so that equal values are never confused.
	identityHeader = "id"
	identityBytes  = 8

	corpusBytes = 4096
)

// payloads makes records. Each is valid until the next, which is enough for a producer that copies.
type payloads struct {
	random  *sim.Rand
	keys    int
	size    int
	corpus  []byte // text, of which each value is a piece
	key     []byte
	headers []client.Header
	frame   framing // may be nil
}

// framing puts a record into the format that its readers expect.
type framing func(record *client.Record, id history.RecordID, random *sim.Rand)

func newPayloads(random *sim.Rand, keys, size int) *payloads {
	p := &payloads{
		random: random, keys: keys, size: size, corpus: make([]byte, corpusBytes+size),
		headers: []client.Header{{Key: identityHeader, Value: make([]byte, identityBytes)}},
	}
	random.Fill(p.corpus)
	for i, b := range p.corpus {
		p.corpus[i] = "etaoin shrdlu,01"[b%16]
	}
	return p
}

func (p *payloads) next(topic string, id history.RecordID) client.Record {
	p.identify(id)
	start := p.random.Int(corpusBytes)
	record := client.Record{Topic: topic, Value: p.corpus[start : start+p.size], Headers: p.headers}
	if p.keys > 0 {
		p.key = strconv.AppendInt(append(p.key[:0], "key-"...), int64(p.random.Int(p.keys)), 10)
		record.Key = p.key
	}
	if p.frame != nil {
		return p.framed(record, id)
	}
	return record
}

// framed stands apart so that only its copy of the record escapes to the heap.
func (p *payloads) framed(record client.Record, id history.RecordID) client.Record {
	p.frame(&record, id, p.random)
	return record
}

// identify gives the latest record its identity.
func (p *payloads) identify(id history.RecordID) {
	binary.BigEndian.PutUint64(p.headers[0].Value, uint64(id))
}

func identityOf(headers []client.Header) history.RecordID {
	if len(headers) == 0 || headers[0].Key != identityHeader || len(headers[0].Value) != identityBytes {
		return history.NoRecord
	}
	return history.RecordID(binary.BigEndian.Uint64(headers[0].Value))
}

func checksumOf(key, value []byte, headers []client.Header) uint64 {
	sum := bits.RotateLeft64(xxhash.Sum64(key), 1) ^ xxhash.Sum64(value)
	for _, header := range headers {
		sum = bits.RotateLeft64(sum, 1) ^ xxhash.Sum64String(header.Key)
		sum = bits.RotateLeft64(sum, 1) ^ xxhash.Sum64(header.Value)
	}
	return sum
}
