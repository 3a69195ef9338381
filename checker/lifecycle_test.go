package checker_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

var (
	keepAll   = history.Policy{RetentionMillis: history.Unlimited, RetentionBytes: history.Unlimited}
	compacted = history.Policy{Compacted: true, RetentionMillis: history.Unlimited, RetentionBytes: history.Unlimited}
	retained  = history.Policy{RetentionMillis: 1000, RetentionBytes: 500}
)

func (s *transcript) sendKey(key string, tombstone bool) history.RecordID {
	record := s.send(alice)
	s.SetKey(record, []byte(key), tombstone)
	return record
}

func (s *transcript) put(key string, offset int64)    { s.ack(s.sendKey(key, false), offset) }
func (s *transcript) remove(key string, offset int64) { s.ack(s.sendKey(key, true), offset) }

// scan reads a table from a log that ends after the records, in leader epoch 0.
func (s *transcript) scan(records ...history.RecordID) {
	scan := s.Scan(dave, onlyPartition)
	s.poll(dave, 0, records...)
	s.ScanOK(scan, int64(len(records)), 0)
}

func (s *transcript) trim(broker int32, trim event.LogTrimmed) {
	trim.Partition = orders
	s.Trimmed(broker, trim)
}

func (s *transcript) deleteBelow(offset int64) {
	s.DeleteRecords(bob, onlyPartition, offset)
	s.trim(1, event.LogTrimmed{StartOffset: offset, Reason: event.TrimmedOnRequest})
}

func TestCompaction(t *testing.T) {
	checkStoriesAfter(t, func(s *transcript) {
		s.SetPolicy(orders.Topic, compacted)
		s.put("a", 0)
		s.put("b", 1)
	}, []story{
		{"an old value goes", func(s *transcript) {
			s.put("a", 2)
			s.finalRead(gap, 2, 3)
		}, nil},
		{"the only value goes", func(s *transcript) {
			s.finalRead(gap, 2)
		}, []string{"last-value-lost@0"}},
		{"the new value goes and the old one stays", func(s *transcript) {
			s.put("a", 2)
			s.finalRead(1, 2, gap)
		}, []string{"last-value-lost@2"}},
		{"a value that never committed displaces one", func(s *transcript) {
			s.SendInfo(s.sendKey("a", false), onlyPartition, "")
			s.finalRead(gap, 2)
		}, []string{"last-value-lost@0"}},
		{"an aborted value displaces one", func(s *transcript) {
			id := s.Begin(alice)
			s.put("a", 2)
			s.abort(id)
			s.finalRead(gap, 2, gap, gap)
		}, []string{"last-value-lost@0"}},
		{"an unknown tombstone came and went", func(s *transcript) {
			s.SendInfo(s.sendKey("a", true), onlyPartition, "")
			s.finalRead(gap, 2, gap)
		}, nil},
		{"a value and its tombstone go", func(s *transcript) {
			s.remove("a", 2)
			s.scan(1, 2, 3)
			s.finalRead(gap, 2, gap)
		}, nil},
		{"the tombstone goes alone", func(s *transcript) {
			s.remove("a", 2)
			s.finalRead(1, 2, gap)
		}, []string{"resurrected-key@0"}},
		{"a slow scan misses the tombstone", func(s *transcript) {
			s.remove("a", 2)
			s.scan(1, 2, gap)
			s.finalRead(gap, 2, gap)
		}, []string{"missed-tombstone@0"}},
		{"the tombstone comes after the scan", func(s *transcript) {
			s.scan(1, 2)
			s.remove("a", 2)
			s.finalRead(gap, 2, gap)
		}, nil},
		{"a value is superseded while the scan runs", func(s *transcript) {
			scan := s.Scan(dave, onlyPartition)
			s.put("a", 2)
			s.poll(dave, 1, 2)
			s.ScanOK(scan, 2, 0)
			s.finalRead(gap, 2, 3)
		}, nil},
		{"a reader skips a value before it is superseded", func(s *transcript) {
			s.Seek(carol, onlyPartition, history.Beginning)
			s.poll(carol, 1, 2)
			s.put("a", 2)
			s.finalRead(gap, 2, 3)
		}, []string{"poll-skip@0"}},
		{"an unknown value superseded it, and was superseded unseen", func(s *transcript) {
			s.SendInfo(s.sendKey("a", false), onlyPartition, "")
			s.Seek(carol, onlyPartition, history.Beginning)
			s.poll(carol, 1, 2)
			s.put("a", 3)
			s.finalRead(gap, 2, gap, 4)
		}, nil},
		{"a key is deleted with the log's start", func(s *transcript) {
			s.deleteBelow(1)
			s.scan(gap, 2)
			s.finalRead(gap, 2)
		}, nil},
		{"a young value that was superseded does not hold retention up", func(s *transcript) {
			s.SetPolicy(orders.Topic, history.Policy{Compacted: true, RetentionMillis: 1000, RetentionBytes: history.Unlimited})
			s.SetTimestamp(1, 1200)
			s.put("a", 2)
			s.trim(1, event.LogTrimmed{StartOffset: 2, Reason: event.TrimmedByTime, WallMillis: 1200})
			s.finalRead(gap, gap, 3)
		}, nil},
		{"only porcupine sees a stale table", func(s *transcript) {
			s.put("a", 2)
			s.scan(1, 2)
			s.finalRead(gap, 2, 3)
		}, []string{"nonlinearizable-key@2"}},
		{"a deposed leader may serve one", func(s *transcript) {
			s.put("a", 2)
			s.endOffset(3, 1)
			s.scan(1, 2)
			s.finalRead(gap, 2, 3)
		}, nil},
	})
}

// writeRetained writes records with the timestamps 100, 200 and 300, which stay for 1000.
func (s *transcript) writeRetained() {
	s.SetPolicy(orders.Topic, retained)
	for offset := range int64(3) {
		s.write(alice, offset)
		s.SetTimestamp(s.NextRecord()-1, 100*(offset+1))
	}
}

func TestRetention(t *testing.T) {
	trimmed := func(requested int64, trim event.LogTrimmed) func(*transcript) {
		return func(s *transcript) {
			s.DeleteRecords(bob, onlyPartition, requested)
			trim.StartOffset = 2
			s.trim(1, trim)
			s.finalRead(gap, gap, 3)
		}
	}
	checkStoriesAfter(t, (*transcript).writeRetained, []story{
		{"the time is up", trimmed(0, event.LogTrimmed{Reason: event.TrimmedByTime, WallMillis: 1201}), nil},
		{"a millisecond is left", trimmed(0, event.LogTrimmed{Reason: event.TrimmedByTime, WallMillis: 1200}), []string{"premature-deletion@1"}},
		{"enough bytes are left", trimmed(0, event.LogTrimmed{Reason: event.TrimmedBySize, BytesAfter: 500}), nil},
		{"a byte too few is left", trimmed(0, event.LogTrimmed{Reason: event.TrimmedBySize, BytesAfter: 499}), []string{"premature-deletion@0"}},
		{"a client asked", trimmed(2, event.LogTrimmed{Reason: event.TrimmedOnRequest}), nil},
		{"it asked for all", trimmed(history.End, event.LogTrimmed{Reason: event.TrimmedOnRequest}), nil},
		{"it asked for less", trimmed(1, event.LogTrimmed{Reason: event.TrimmedOnRequest}), []string{"premature-deletion@1"}},
		{"a follower goes ahead of its leader", trimmed(0, event.LogTrimmed{Reason: event.TrimmedByLeader}), []string{"premature-deletion@0"}},
		{"a follower keeps up with its leader", func(s *transcript) {
			s.trim(2, event.LogTrimmed{StartOffset: 2, Reason: event.TrimmedBySize, BytesAfter: 500})
			trimmed(0, event.LogTrimmed{Reason: event.TrimmedByLeader})(s)
		}, nil},
		{"the log is lost after a deletion, and a newer record gets a deleted offset", func(s *transcript) {
			s.trim(1, event.LogTrimmed{StartOffset: 2, Reason: event.TrimmedByTime, WallMillis: 1201})
			s.write(alice, 0)
			s.SetTimestamp(s.NextRecord()-1, 1300)
			s.finalRead(4)
		}, []string{"lost-write@0", "lost-write@2", "inconsistent-offsets@0"}},
		{"more is missing than was deleted", func(s *transcript) {
			s.deleteBelow(1)
			s.finalRead(gap, gap, 3)
		}, []string{"lost-write@1"}},
		{"a reader skips a record before its deletion", func(s *transcript) {
			s.Seek(carol, onlyPartition, 0)
			s.poll(carol, 1, 2)
			s.deleteBelow(2)
			s.finalRead(gap, gap, 3)
		}, []string{"poll-skip@0"}},
	})
}

// store is a correct compacted log.
type store struct {
	*transcript
	log      []storedRecord
	unlanded []func() // unknown sends
}

type storedRecord struct {
	id        history.RecordID // or gap, once it is cleaned
	key       string
	tombstone bool
}

func (s *store) offer(key string, tombstone, acknowledged bool) {
	record := s.sendKey(key, tombstone)
	land := func() { s.log = append(s.log, storedRecord{record, key, tombstone}) }
	if acknowledged {
		land()
		s.ack(record, int64(len(s.log)-1))
	} else {
		s.SendInfo(record, onlyPartition, "")
		s.unlanded = append(s.unlanded, land)
	}
}

func (s *store) clean(end int, expireTombstones bool) {
	for i, record := range s.log[:end] {
		if record.tombstone && expireTombstones || slices.ContainsFunc(s.log[i+1:end], func(later storedRecord) bool { return later.key == record.key }) {
			s.log[i] = storedRecord{}
		}
	}
}

func (s *store) records(from, to int) (ids []history.RecordID) {
	for _, record := range s.log[from:to] {
		ids = append(ids, record.id)
	}
	return ids
}

// churn writes and cleans. Tombstones outlast a scan, as delete.retention.ms must ensure.
func (s *store) churn(t *rapid.T, scanning bool) {
	for _, action := range rapid.SliceOfN(rapid.IntRange(0, 7), 0, 12).Draw(t, "actions") {
		switch action {
		case 6:
			deliverOne(t, &s.unlanded)
		case 7:
			s.clean(rapid.IntRange(0, len(s.log)).Draw(t, "cleaned"), !scanning)
		default:
			s.offer(rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "key"), action%3 == 2, action < 4 || rapid.Bool().Draw(t, "acknowledged"))
		}
	}
}

func TestACorrectCleanerIsNeverAccused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := &store{transcript: newTranscript()}
		s.SetPolicy(orders.Topic, compacted)
		s.offer("a", false, true)
		for range rapid.IntRange(0, 8).Draw(t, "scans") {
			s.churn(t, false)
			scan, end := s.Scan(dave, onlyPartition), len(s.log)
			for from := 0; from < end; {
				s.churn(t, true)
				to := rapid.IntRange(from+1, len(s.log)).Draw(t, "to")
				s.poll(dave, int64(from), s.records(from, to)...)
				from = to
			}
			s.ScanOK(scan, int64(end), 0)
		}
		s.churn(t, false)
		s.finalRead(s.records(0, len(s.log))...)
		result := checker.Check(s.Finish())
		require.True(t, result.Valid(), "%v", result)
	})
}

func TestCleaningLeavesTotalsAndOutputsToBeJudged(t *testing.T) {
	transfer := func(credit int64, outcome history.Outcome) func(*transcript) {
		return func(s *transcript) {
			s.SetPolicy(orders.Topic, keepAll)
			s.end(s.begin(alice, 0, 1), outcome)
			s.transfer(5, credit)
			s.deleteBelow(1)
			s.finalRead(gap, 2, gap)
		}
	}
	outputs := func(outcomes ...history.Outcome) func(*transcript) {
		return func(s *transcript) {
			invoices, end := event.Partition{Topic: "invoices"}, int64(2*len(outcomes))
			s.join(history.ExactlyOnce)
			s.SetPolicy(invoices.Topic, keepAll)
			s.write(alice, 0)
			for i, outcome := range outcomes {
				s.transform(int64(2*i), outcome)
			}
			s.DeleteRecords(bob, s.Partition(invoices), end)
			s.Trimmed(1, event.LogTrimmed{Partition: invoices, StartOffset: end, Reason: event.TrimmedOnRequest})
			s.finalRead(1)
			s.finalReadOf(invoices.Topic, end)
		}
	}
	checkStories(t, []story{
		{"half of a transfer is deleted", transfer(5, history.OK), nil},
		{"the other half shows that it committed", transfer(5, history.Info), nil},
		{"it made money", transfer(6, history.OK), []string{"wrong-total@0"}},
		{"the only output is deleted", outputs(history.Fail, history.OK), nil},
		{"two outputs are deleted", outputs(history.OK, history.Info, history.OK), []string{"processed-twice@0"}},
		{"an output may not have committed", outputs(history.Info, history.OK), nil},
		{"an output may have committed", outputs(history.Info), nil},
		{"no output committed", outputs(history.Fail), []string{"never-processed@0"}},
	})
}
