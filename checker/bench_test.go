package checker_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kafsim/kafsim/checker"
	"github.com/kafsim/kafsim/checker/history"
	"github.com/kafsim/kafsim/node/event"
)

const benchRecords, benchPartitions = 60_000, 6

// benchHistory has two consumers that poll each record as it comes, and a final read.
func benchHistory() *history.History {
	s := newTranscript()
	for i := range int32(benchPartitions) {
		s.Partition(event.Partition{Topic: orders.Topic, Index: i})
	}
	read := func(i int) history.Read {
		record := history.RecordID(i + 1)
		return history.Read{
			Partition: history.PartitionID(i % benchPartitions), Offset: int64(i / benchPartitions),
			Record: record, Checksum: checksum(record),
		}
	}
	for i := range benchRecords {
		r := read(i)
		s.SendOK(s.Send(history.Process(i%2), r.Partition, r.Checksum, history.AcksAll), r.Partition, r.Offset)
		s.Poll(carol, s.Now(), []history.Read{r})
		s.Poll(dave, s.Now(), []history.Read{r})
	}
	reads := make([]history.Read, 0, benchRecords/benchPartitions)
	for partition := range benchPartitions {
		final := s.FinalRead(finalReader, history.PartitionID(partition), s.now+time.Minute)
		s.EndOffset(finalReader, s.Now(), history.PartitionID(partition), int64(cap(reads)), 0)
		reads = reads[:0]
		for i := partition; i < benchRecords; i += benchPartitions {
			reads = append(reads, read(i))
		}
		s.Poll(finalReader, s.Now(), reads)
		s.FinalReadOK(final, int64(len(reads)))
	}
	return s.Finish()
}

func reportPerRecord(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*benchRecords), "ns/record")
}

func BenchmarkRecorder(b *testing.B) {
	for b.Loop() {
		benchHistory()
	}
	reportPerRecord(b)
}

func BenchmarkCheck(b *testing.B) {
	h := benchHistory()
	for b.Loop() {
		require.True(b, checker.Check(h).Valid())
	}
	reportPerRecord(b)
}

func BenchmarkReplication(b *testing.B) {
	var entries []event.Entry
	c := newCluster(func(entry event.Entry) { entries = append(entries, entry) })
	for range benchRecords {
		c.replicate(1, 2, 3)
	}
	for b.Loop() {
		r := checker.NewReplication()
		for _, entry := range entries {
			r.Observe(entry)
		}
		require.Empty(b, r.Anomalies())
	}
	reportPerRecord(b)
}

// BenchmarkCheckGrowth has a group, transactions and scans of a compacted log in
// proportion to its records. The cost of a record must hardly depend on their number.
func BenchmarkCheckGrowth(b *testing.B) {
	for _, count := range []int64{10_000, 100_000} {
		b.Run(strconv.FormatInt(count, 10), func(b *testing.B) {
			h := busyHistory(count)
			for b.Loop() {
				require.True(b, checker.Check(h).Valid())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(int64(b.N)*count), "ns/record")
		})
	}
}

func busyHistory(count int64) *history.History {
	const keys = 10
	s := newTranscript()
	s.join(history.ExactlyOnce)
	s.SetPolicy(orders.Topic, compacted)
	latest := make([]history.RecordID, keys)
	for offset := range count {
		record := s.NextRecord()
		s.put(strconv.FormatInt(offset%keys, 10), offset)
		s.process(carol, offset, record)
		id := s.Begin(bob)
		s.commitOffset(bob, offset+1, history.OK)
		s.end(id, history.OK)
		if latest[offset%keys] = record; offset%keys == keys-1 {
			s.fetch(offset + 1)
			scan := s.Scan(dave, onlyPartition)
			s.poll(dave, offset+1-keys, latest...)
			s.ScanOK(scan, offset+1, 0)
		}
	}
	s.finalRead(append(make([]history.RecordID, count-keys), latest...)...)
	return s.Finish()
}
