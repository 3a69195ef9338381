package value

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/shopspring/decimal"
)

// The first byte of an encoded value.
const (
	tagNull byte = iota
	tagFalse
	tagTrue
	tagInt
	tagDecimal
	tagDouble
	tagString
	tagList
	tagMap
)

const nestingMax = 500

var errDamaged = errors.New("it is not a row that KSQL wrote")

// Identity is the same for two values of one type exactly if they are the same value.
func Identity(v Value) string { return string(Append(make([]byte, 0, 32), v)) }

// Append encodes a value for state stores and repartition topics.
func Append(out []byte, v Value) []byte {
	switch v := v.(type) {
	case Bool:
		if v {
			return append(out, tagTrue)
		}
		return append(out, tagFalse)
	case Int:
		return binary.AppendVarint(append(out, tagInt), int64(v))
	case Decimal:
		return appendText(append(out, tagDecimal), v.Plain())
	case Double:
		return binary.BigEndian.AppendUint64(append(out, tagDouble), Bits(v))
	case String:
		return appendText(append(out, tagString), string(v))
	case List:
		out = binary.AppendVarint(append(out, tagList), int64(len(v)))
		for _, item := range v {
			out = Append(out, item)
		}
		return out
	case Map:
		out = binary.AppendVarint(append(out, tagMap), int64(len(v)))
		for _, key := range v.Keys() {
			out = Append(appendText(out, key), v[key])
		}
		return out
	}
	return append(out, tagNull)
}

// Bits is Java's doubleToLongBits. It has one NaN, since CPUs differ in the one that they make.
func Bits(double Value) uint64 {
	d := double.(Double)
	if math.IsNaN(float64(d)) {
		return 0x7ff8 << 48
	}
	return math.Float64bits(float64(d))
}

// DoubleOf undoes Bits.
func DoubleOf(bits uint64) Value { return Double(math.Float64frombits(bits)) }

func appendText(out []byte, text string) []byte {
	return append(binary.AppendVarint(out, int64(len(text))), text...)
}

// Read decodes a list that Append wrote.
func Read(data []byte) (List, error) {
	r := reader{rest: data}
	v, isList := r.value(0).(List)
	if !isList || r.damaged || len(r.rest) > 0 {
		return nil, errDamaged
	}
	return v, nil
}

type reader struct {
	rest    []byte
	damaged bool
}

func (r *reader) value(depth int) Value {
	if r.damaged = r.damaged || depth > nestingMax; r.damaged {
		return nil
	}
	switch tag := r.take(1)[0]; tag {
	case tagNull:
	case tagFalse, tagTrue:
		return Bool(tag == tagTrue)
	case tagInt:
		return Int(r.number())
	case tagDecimal:
		d, err := decimal.NewFromString(r.text())
		r.damaged = r.damaged || err != nil
		return Decimal{d}
	case tagDouble:
		return DoubleOf(binary.BigEndian.Uint64(r.take(8)))
	case tagString:
		return String(r.text())
	case tagList:
		list := make(List, r.length())
		for i := range list {
			list[i] = r.value(depth + 1)
		}
		return list
	case tagMap:
		entries := Map{}
		for range r.length() {
			key := r.text()
			entries[key] = r.value(depth + 1)
		}
		return entries
	default:
		r.damaged = true
	}
	return nil
}

func (r *reader) take(size int) (data []byte) {
	if size > len(r.rest) {
		r.damaged = true
		return make([]byte, size)
	}
	data, r.rest = r.rest[:size], r.rest[size:]
	return data
}

func (r *reader) number() int64 {
	number, size := binary.Varint(r.rest)
	r.damaged = r.damaged || size <= 0
	r.rest = r.rest[max(size, 0):]
	return number
}

func (r *reader) length() int {
	length := r.number()
	if length < 0 || length > int64(len(r.rest)) {
		r.damaged = true
		return 0
	}
	return int(length)
}

func (r *reader) text() string { return string(r.take(r.length())) }
