package tap

import (
	"encoding/binary"
	"errors"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kafsim/kafsim/internal/record"
)

const (
	inflatersCount = 2
	// inflatedSizeMax bounds all batches of a request together, since a broker inflates them in one go.
	inflatedSizeMax = 2 * record.DecompressedSizeMax
	// batchRecordsMax is more records than fit in a batch of 8 MB.
	batchRecordsMax = 1 << 20
	recordSizeMin   = 7
	inflationMax    = 1 << 15 // zstd, which packs best, stays below it
)

var errBomb = errors.New("the request inflates to too many bytes")

// arrival is one partition's batch in a Produce request.
type arrival struct {
	topic     *kmsg.ProduceRequestTopic
	partition int32
	batch     record.Batch // nil if it is damaged
	records   []fingerprint
}

// fingerprint is what the history keeps of a record.
type fingerprint struct {
	checksum  uint64
	key       uint64
	tombstone bool
}

// unpack lists a request's batches in order. It may run on any goroutine.
func (t *Tap) unpack(request *kmsg.ProduceRequest) (arrivals []arrival, err error) {
	room := inflatedSizeMax
	for i := range request.Topics {
		for _, part := range request.Topics[i].Partitions {
			a := arrival{topic: &request.Topics[i], partition: part.Partition}
			if batch, _, damaged := record.Cut(part.Records); damaged == nil {
				size, err := t.open(&a, batch)
				if room -= size; err != nil || room < 0 {
					return nil, errBomb
				}
			}
			arrivals = append(arrivals, a)
		}
	}
	return arrivals, nil
}

// open fills an arrival in, and returns the size that its batch was inflated to. It fails only on a bomb.
func (t *Tap) open(a *arrival, batch record.Batch) (size int, err error) {
	plain := batch
	if batch.Codec() != record.None {
		codecs := <-t.inflaters
		defer func() { t.inflaters <- codecs }()
		if plain, err = codecs.Recode(batch, record.None); record.IsTooLarge(err) {
			return 0, err
		} else if err != nil {
			// Damage may lie behind a bomb's worth of bytes, so it counts for more than its own size.
			return min(len(batch)*inflationMax, record.DecompressedSizeMax), nil
		}
		size = len(plain)
	}
	a.batch = batch
	if t.Partial() || batch.Count() > batchRecordsMax {
		return size, nil
	}
	records := new(record.Codecs).Records(plain)
	a.records = make([]fingerprint, 0, max(0, min(int(batch.Count()), len(plain)/recordSizeMin)))
	for records.Next() {
		r := &records.Record
		a.records = append(a.records, fingerprint{checksumOf(plain, r), xxhash.Sum64(r.Key), r.Value == nil})
	}
	if records.Err() != nil {
		a.batch, a.records = nil, nil
	}
	return size, nil
}

// checksumOf covers a record's content and, where it has them, its producer id,
// epoch and sequence. It leaves out the time, which a broker may replace.
func checksumOf(batch record.Batch, r *record.Record) uint64 {
	var words [5]uint64
	if batch.ProducerID() >= 0 {
		sequence := record.AddSequence(batch.BaseSequence(), int32(r.Offset-batch.BaseOffset()))
		words[0], words[1] = uint64(batch.ProducerID())+1, uint64(uint16(batch.ProducerEpoch()))<<32|uint64(uint32(sequence))
	}
	words[2], words[3] = hashNullable(r.Key), hashNullable(r.Value)
	for _, header := range r.Headers {
		words[4] = 31*(31*words[4]+xxhash.Sum64String(header.Key)) + hashNullable(header.Value)
	}
	var buffer [8 * len(words)]byte
	for i, word := range words {
		binary.LittleEndian.PutUint64(buffer[8*i:], word)
	}
	return xxhash.Sum64(buffer[:])
}

func hashNullable(data []byte) uint64 {
	if data == nil {
		return 0
	}
	return xxhash.Sum64(data)
}
