package record

import "fmt"

// Summary is what Validate learned from a batch's records.
type Summary struct {
	TimestampMin int64 // the earliest time; NoTimestamp if no record has one
	TimestampMax int64 // the latest time; NoTimestamp if no record has one
	HasNullKey   bool
}

// Validate checks that a batch from a producer is well formed, as a leader does
// before it appends: the records decode, their offsets are consecutive, and the
// header agrees with them. It does not check the CRC.
func (c *Codecs) Validate(batch Batch) (Summary, error) {
	if err := validateHeader(batch); err != nil {
		return Summary{}, err
	}
	summary := Summary{TimestampMin: NoTimestamp, TimestampMax: NoTimestamp}
	records := c.Records(batch)
	records.headers = nil
	for offset := batch.BaseOffset(); records.Next(); offset++ {
		if records.Record.Offset != offset {
			return Summary{}, fmt.Errorf("%w: offset %d where %d belongs", ErrInvalid, records.Record.Offset, offset)
		}
		summary.add(&records.Record)
	}
	return summary, records.Err()
}

func validateHeader(batch Batch) error {
	switch offsets := int64(batch.LastOffsetDelta()) + 1; {
	case batch.Count() <= 0:
		return fmt.Errorf("%w: it claims %d records", ErrInvalid, batch.Count())
	case offsets != int64(batch.Count()):
		return fmt.Errorf("%w: it spans %d offsets but claims %d records", ErrInvalid, offsets, batch.Count())
	case batch.IsControl():
		return fmt.Errorf("%w: producers may not write control records", ErrInvalid)
	case batch.ProducerID() > NoProducerID && batch.BaseSequence() < 0:
		return fmt.Errorf("%w: producer %d gave it sequence %d", ErrInvalid, batch.ProducerID(), batch.BaseSequence())
	}
	return nil
}

func (s *Summary) add(r *Record) {
	s.HasNullKey = s.HasNullKey || r.Key == nil
	switch {
	case r.Timestamp == NoTimestamp:
	case s.TimestampMin == NoTimestamp:
		s.TimestampMin, s.TimestampMax = r.Timestamp, r.Timestamp
	default:
		s.TimestampMin, s.TimestampMax = min(s.TimestampMin, r.Timestamp), max(s.TimestampMax, r.Timestamp)
	}
}
