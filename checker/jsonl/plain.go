package jsonl

import (
	"bytes"
	"math"

	"github.com/kafsim/kafsim/checker/history"
)

// plainReader reads the commonest lines, if they are exactly as Write spells them,
// many times faster than package json. That reads all others, and words every error.
type plainReader struct {
	rest []byte
	ok   bool

	// These are used again for each line.
	op      op
	send    send
	process history.Process
	numbers []int64
	records [][]int64
}

// read returns an operation that is valid until the next call.
func (p *plainReader) read(text []byte) (*op, bool) {
	p.rest, p.ok, p.numbers, p.op = text, true, p.numbers[:0], op{Process: &p.process}
	o := &p.op
	o.Index = int(p.small(`{"op":{"index":`))
	o.Function = p.word(`,"f":"`, "send", "poll", "transaction", "processed")
	o.Outcome = p.word(`","type":"`, outcomes[:]...)
	p.process = history.Process(p.small(`","process":`))
	o.Invoked, o.Completed = p.list(`,"invoked":[`), p.list(`,"completed":[`)
	o.Transaction = history.TransactionID(p.optional(`,"transaction":`))
	if p.skip(`,"committing":`) {
		o.Committing = p.list("[")
	}
	if p.skip(`,"send":`) {
		o.Send = p.readSend()
	}
	if p.skip(`,"records":`) {
		p.records = append(p.records[:0], p.list("[["))
		for p.skip(",") {
			p.records = append(p.records, p.list("["))
		}
		p.expect("]")
		o.Records = p.records
	}
	return o, p.ok && string(p.rest) == "}}"
}

func (p *plainReader) readSend() *send {
	s := &p.send
	*s = send{
		Record: history.RecordID(p.integer(`{"record":`)), Partition: history.PartitionID(p.small(`,"partition":`)), Offset: p.integer(`,"offset":`),
	}
	acks := p.integer(`,"acks":`)
	s.Acks = history.Acks(acks)
	p.expect(`,"checksum":"`)
	digits, rest, closed := bytes.Cut(p.rest, []byte(`"`))
	p.rest, p.ok = rest, p.ok && closed && int64(s.Acks) == acks && s.Checksum.UnmarshalText(digits) == nil
	s.Original, s.Input = history.RecordID(p.optional(`,"original":`)), history.RecordID(p.optional(`,"input":`))
	s.Group, s.Amount = history.GroupID(p.optional(`,"input_group":`)), int64(p.optional(`,"amount":`))
	if p.skip(`,"timestamp_ms":`) {
		s.TimestampMillis = p.integer("")
	}
	s.Key, s.Tombstone = history.KeyID(p.optional(`,"key":`)), p.skip(`,"tombstone":true`)
	p.expect("}")
	return s
}

func (p *plainReader) skip(text string) bool {
	if len(p.rest) < len(text) || string(p.rest[:len(text)]) != text {
		return false
	}
	p.rest = p.rest[len(text):]
	return true
}

func (p *plainReader) expect(text string) { p.ok = p.ok && p.skip(text) }

func (p *plainReader) word(before string, words ...string) string {
	p.expect(before)
	for _, word := range words {
		if p.skip(word) {
			return word
		}
	}
	p.ok = false
	return ""
}

func (p *plainReader) integer(before string) int64 {
	const digitsMax = 18 // so many cannot overflow
	p.expect(before)
	sign, number, digits := int64(1), int64(0), 0
	if p.skip("-") {
		sign = -1
	}
	for ; digits < len(p.rest) && p.rest[digits]-'0' <= 9; digits++ {
		number = number*10 + int64(p.rest[digits]-'0')
	}
	p.ok = p.ok && digits > 0 && digits <= digitsMax && (digits == 1 || p.rest[0] != '0')
	p.rest = p.rest[digits:]
	return sign * number
}

func (p *plainReader) small(before string) int32 {
	number := p.integer(before)
	p.ok = p.ok && number >= math.MinInt32 && number <= math.MaxInt32
	return int32(number)
}

func (p *plainReader) optional(before string) int32 {
	if !p.skip(before) {
		return 0
	}
	return p.small("")
}

func (p *plainReader) list(opening string) []int64 {
	from := len(p.numbers)
	p.numbers = append(p.numbers, p.integer(opening))
	for p.skip(",") {
		p.numbers = append(p.numbers, p.integer(""))
	}
	p.expect("]")
	return p.numbers[from:]
}
