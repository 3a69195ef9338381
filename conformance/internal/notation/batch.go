package notation

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Positions in a batch, and bits of its attributes.
const (
	lengthAt, lengthEnd = 8, 12
	checksumAt          = 17
	attributesAt        = 21

	codecBits         = 0x07
	logAppendTimeBit  = 0x08
	transactionalBit  = 0x10
	controlBit        = 0x20
	currentMagic      = 2
	markerValueLength = 6
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type codec int8

func (c codec) String() string {
	if names := []string{"none", "gzip", "snappy", "lz4", "zstd"}; int(c) < len(names) {
		return names[c]
	}
	return "unknown"
}

// batch is a record batch as a line describes it. It is built without kafsim's own code.
type batch struct {
	Values, Keys  [][]byte // the lists run side by side, a record for each value
	Times         []int64
	Header        *string // the name of one that each record has
	ProducerID    int64
	ProducerEpoch int16
	Sequence      int32
	Transactional bool // true if the request has a TransactionID
	Codec         codec

	// What only a faulty client would send. A pointer replaces what the records imply.
	FirstOffset     int64
	LeaderEpoch     int32
	Magic           int8
	Attributes      int16 // further bits
	Count           *int32
	LastOffsetDelta *int32
	OffsetDeltas    []int32
	MaxTimestamp    *int64
	Payload         []byte // in place of the records
	BadChecksum     bool
	Cut             int // bytes missing at the end
}

func (r *reader) batches(given []value) ([]byte, error) {
	data := []byte{}
	for _, each := range given {
		b := batch{ProducerID: -1, Transactional: r.transactional, LeaderEpoch: -1, Magic: currentMagic}
		if !slices.ContainsFunc(each.pairs, func(p pair) bool { return p.name == "ProducerID" }) {
			b.ProducerEpoch, b.Sequence = -1, -1
		}
		for _, p := range each.pairs {
			v := reflect.ValueOf(&b).Elem().FieldByName(p.name)
			if !v.IsValid() {
				return nil, fmt.Errorf("neither this version nor a batch has a field %s", p.name)
			}
			if err := r.set(&field{name: p.name}, v, p.value); err != nil {
				return nil, err
			}
		}
		encoded, err := b.encode(r.names.origin())
		if err != nil {
			return nil, err
		}
		data = append(data, encoded...)
	}
	return data, nil
}

func at[T any](list []T, i int, otherwise T) T {
	if i < len(list) {
		return list[i]
	}
	return otherwise
}

func or[T any](given *T, otherwise T) T {
	if given != nil {
		return *given
	}
	return otherwise
}

func (b *batch) encode(origin int64) ([]byte, error) {
	first := at(b.Times, 0, origin)
	latest, count := first, int32(len(b.Values))
	var records []byte
	for i, value := range b.Values {
		record := kmsg.Record{Key: at(b.Keys, i, nil), Value: value, OffsetDelta: at(b.OffsetDeltas, i, int32(i)), TimestampDelta64: at(b.Times, i, origin) - first}
		if b.Header != nil {
			record.Headers = []kmsg.Header{{Key: *b.Header}}
		}
		record.Length = int32(len(record.AppendTo(nil)) - 1) // a length of zero takes one byte
		records, latest = record.AppendTo(records), max(latest, first+record.TimestampDelta64)
	}
	if b.Payload != nil {
		records = b.Payload
	} else if b.Codec != 0 {
		choices := []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
		compressor, err := kgo.DefaultCompressor(at(choices, int(b.Codec)-1, choices[0]))
		if err != nil {
			return nil, err
		}
		records, _ = compressor.Compress(&bytes.Buffer{}, records)
	}
	header := kmsg.RecordBatch{
		FirstOffset: b.FirstOffset, PartitionLeaderEpoch: b.LeaderEpoch, Magic: b.Magic, Attributes: b.Attributes | int16(b.Codec),
		LastOffsetDelta: or(b.LastOffsetDelta, count-1), FirstTimestamp: first, MaxTimestamp: or(b.MaxTimestamp, latest),
		ProducerID: b.ProducerID, ProducerEpoch: b.ProducerEpoch, FirstSequence: b.Sequence, NumRecords: or(b.Count, count), Records: records,
	}
	if b.Transactional {
		header.Attributes |= transactionalBit
	}
	data := header.AppendTo(nil)
	checksum := crc32.Checksum(data[attributesAt:], castagnoli)
	if b.BadChecksum {
		checksum++
	}
	binary.BigEndian.PutUint32(data[lengthAt:], uint32(len(data)-lengthEnd))
	binary.BigEndian.PutUint32(data[checksumAt:], checksum)
	return data[:max(0, len(data)-b.Cut)], nil
}

// batches writes what a fetch brought.
func (w writer) batches(data []byte) string {
	if data == nil {
		return "null"
	}
	var items []string
	for len(data) >= lengthEnd {
		size := lengthEnd + int(binary.BigEndian.Uint32(data[lengthAt:]))
		if size > len(data) {
			break
		}
		items, data = append(items, "{"+strings.Join(w.batch(data[:size]), " ")+"}"), data[size:]
	}
	if len(data) > 0 {
		items = append(items, "partial")
	}
	if items == nil {
		return ""
	}
	return "[" + strings.Join(items, " ") + "]"
}

func (w writer) batch(data []byte) []string {
	var b kmsg.RecordBatch
	if b.ReadFrom(data) != nil || uint32(b.CRC) != crc32.Checksum(data[attributesAt:], castagnoli) {
		return []string{"corrupt"}
	}
	pairs := []string{fmt.Sprint("Offset=", b.FirstOffset)}
	add := func(unusual bool, format string, values ...any) {
		if unusual {
			pairs = append(pairs, fmt.Sprintf(format, values...))
		}
	}
	add(b.LastOffsetDelta != b.NumRecords-1, "LastOffsetDelta=%d", b.LastOffsetDelta)
	add(b.PartitionLeaderEpoch != 0, "LeaderEpoch=%d", b.PartitionLeaderEpoch)
	add(b.ProducerID != -1, "ProducerID=%s", w.number("ProducerID", b.ProducerID))
	add(b.ProducerEpoch != -1, "ProducerEpoch=%d", b.ProducerEpoch)
	add(b.FirstSequence != -1, "Sequence=%d", b.FirstSequence)
	add(b.Attributes&transactionalBit != 0, "Transactional=true")
	add(b.Attributes&codecBits != 0, "Codec=%v", codec(b.Attributes&codecBits))
	add(b.Attributes&logAppendTimeBit != 0, "LogAppendTime=true")
	add(b.Attributes >= 2*controlBit, "Attributes=%d", b.Attributes)
	add(b.MaxTimestamp != w.names.origin(), "MaxTimestamp=%s", w.names.writeTime(b.MaxTimestamp))
	records, err := kgo.DefaultDecompressor().Decompress(b.Records, kgo.CompressionCodecType(b.Attributes&codecBits))
	if err != nil {
		return append(pairs, "corrupt")
	}
	return append(pairs, "Records=["+strings.Join(w.records(&b, records), " ")+"]")
}

// records writes each as key:value+header@time, or as the marker that it is.
func (w writer) records(b *kmsg.RecordBatch, data []byte) (items []string) {
	for i := int32(0); len(data) > 0; i++ {
		length, taken := binary.Varint(data)
		var r kmsg.Record
		if taken <= 0 || length < 0 || r.ReadFrom(data) != nil {
			return append(items, "corrupt")
		}
		data = data[min(len(data), taken+int(length)):]
		if b.Attributes&controlBit != 0 && len(r.Value) == markerValueLength {
			kind := map[string]string{"\x00\x00\x00\x00": "ABORT", "\x00\x00\x00\x01": "COMMIT"}[string(r.Key)]
			items = append(items, kind)
			continue
		}
		item := "null"
		if r.Value != nil {
			item = quote(string(r.Value))
		}
		if r.Key != nil {
			item = quote(string(r.Key)) + ":" + item
		}
		for _, header := range r.Headers {
			item += "+" + quote(header.Key)
		}
		if millis := b.FirstTimestamp + r.TimestampDelta64; millis != w.names.origin() && b.Attributes&logAppendTimeBit == 0 {
			item += "@" + w.names.writeTime(millis)
		}
		if r.OffsetDelta != i {
			item += fmt.Sprint("#", r.OffsetDelta)
		}
		items = append(items, item)
	}
	return items
}
