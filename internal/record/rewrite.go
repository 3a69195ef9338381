package record

import "slices"

// DeleteHorizon is the time from which compaction may remove the batch's tombstones
// or its marker (KIP-534). It is NoTimestamp until compaction has set one.
func (b Batch) DeleteHorizon() int64 {
	if b.Attributes()&deleteHorizonBit == 0 {
		return NoTimestamp
	}
	return b.BaseTimestamp()
}

// Emptied returns a copy of the batch without records. It spans the same offsets and sequences.
func (b Batch) Emptied() Batch {
	empty := slices.Clone(b[:HeaderSize])
	empty.putInt16(attributesAt, b.Attributes()&^(codecMask|deleteHorizonBit))
	empty.putInt64(baseTimestampAt, NoTimestamp)
	empty.putInt32(countAt, 0)
	empty.seal()
	return empty
}

// Retain returns a copy of batch that holds only these of its records, at least one,
// and has this delete horizon, which may be NoTimestamp. It spans the same offsets and
// sequences, and has the same codec.
func (c *Codecs) Retain(batch Batch, records []Record, deleteHorizon int64) (Batch, error) {
	attributes, baseTimestamp := batch.Attributes()&^(codecMask|deleteHorizonBit), records[0].Timestamp
	if deleteHorizon != NoTimestamp {
		attributes, baseTimestamp = attributes|deleteHorizonBit, deleteHorizon
	}
	plain, timestampMax := append(make(Batch, 0, len(batch)), batch[:HeaderSize]...), records[0].Timestamp
	for i := range records {
		r := &records[i]
		plain = appendRecord(plain, r, r.Timestamp-baseTimestamp, r.Offset-batch.BaseOffset())
		timestampMax = max(timestampMax, r.Timestamp)
	}
	plain.putInt16(attributesAt, attributes)
	plain.putInt64(baseTimestampAt, baseTimestamp)
	plain.putInt64(maxTimestampAt, timestampMax)
	plain.putInt32(countAt, int32(len(records)))
	plain.seal()
	return c.Recode(plain, batch.Codec())
}
