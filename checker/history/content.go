package history

// KeyID stands for a record's key within one history. Ids count from 1.
type KeyID int32

// NoKey is the key of a record for which none was declared.
const NoKey KeyID = 0

// Content is what a record means to the checkers. Each field is zero unless the
// Recorder was told.
type Content struct {
	Original        RecordID // the identity that a resent record carries
	Input           RecordID // the record that it was made from
	Amount          int64
	TimestampMillis int64
	Key             KeyID
	Group           GroupID // that consumed Input
	Tombstone       bool
}

// Content returns what was declared about a send.
func (h *History) Content(record RecordID) Content {
	if send := h.Send(record); send != nil && send.content > 0 {
		return h.Contents[send.content-1]
	}
	return Content{}
}

// Identity returns the identity that the record of a send carries.
func (h *History) Identity(record RecordID) RecordID {
	if original := h.Content(record).Original; original != NoRecord {
		return original
	}
	return record
}

// Resend records that the application sends an earlier record once more, with
// the same identity and bytes. It returns the number of the new send, for SendOK,
// SendFail and SendInfo. Declare the original's content first.
func (r *Recorder) Resend(process Process, partition PartitionID, earlier RecordID, acks Acks) RecordID {
	content := r.history.Content(earlier)
	content.Original = r.history.Identity(earlier)
	record := r.Send(process, partition, r.history.Send(earlier).Checksum, acks)
	*r.content(record) = content
	r.digest.add(int64(earlier))
	return record
}

// SetKey declares the key of a record for a compacted topic, and whether its value is null.
func (r *Recorder) SetKey(record RecordID, key []byte, tombstone bool) {
	id, known := r.keys[string(key)]
	if !known {
		id = KeyID(len(r.keys) + 1)
		r.keys[string(key)] = id
	}
	content := r.content(record)
	content.Key, content.Tombstone = id, tombstone
}

// SetTimestamp declares the timestamp by which retention judges a record.
func (r *Recorder) SetTimestamp(record RecordID, millis int64) {
	r.content(record).TimestampMillis = millis
}

// SetAmount declares a record to be a credit or, if negative, a debit. The amounts
// in the final read must add up to zero, so declare none for opening balances.
func (r *Recorder) SetAmount(record RecordID, amount int64) { r.content(record).Amount = amount }

// SetInput declares a record to be a group's output for an input. The input counts
// as processed once for each such output in the final read; do not call Processed.
func (r *Recorder) SetInput(output RecordID, group GroupID, input RecordID) {
	content := r.content(output)
	content.Group, content.Input = group, input
}

func (r *Recorder) content(record RecordID) *Content {
	h := &r.history
	send := h.Send(record)
	if send.content == 0 {
		h.Contents = append(reserve(h.Contents, 1), Content{})
		send.content = int32(len(h.Contents))
	}
	return &h.Contents[send.content-1]
}
